/* The headers of safetensors, .npy and zip files. Each is followed by enough zeros to be true. */
#include "base/hash.h"
#include "base/numbers/finder.h"
#include "fuzz/fuzz.h"

#define FILLING (40 * KIB)

struct step {
	uint64_t end, tensor_start, name;
};

/* Reads on to `end`, and notes where tensors start and end. A sanitizer guards each piece. */
static void read_on(struct finder *finder, const struct buffer *file, size_t end, size_t piece_size,
		    struct buffer *steps)
{
	while (finder->at < end) {
		bool is_filling = finder->at >= file->size - FILLING;
		size_t size = LESSER(is_filling ? FILLING : piece_size, end - finder->at);
		SCOPED(memory_drop) char *piece = memory_zeroed(size, 1);
		memcpy(piece, file->data + finder->at, size);
		for (size_t at = 0, taken; at < size; at += taken) {
			const struct tensor *tensor;
			taken = finder_look(finder, (struct span){ piece + at, size - at },
					    &tensor);
			struct step step = { finder->at + taken, tensor ? tensor->start : 0,
					     tensor ? tensor->name : 0 };
			assert(taken && taken <= size - at);
			assert(!tensor || (tensor->start <= finder->at && step.end <= tensor->end));
			if (finder_pass(finder, (struct span){ piece + at, taken }))
				buffer_add(steps, &step, sizeof(step));
		}
	}
	assert(finder->header.capacity <= 2 * file->size && finder->tensors.capacity <= file->size);
}

static void compare_readings(const struct buffer *file, uint64_t size, size_t offset)
{
	SCOPED(finder_release) struct finder finder = { 0 };
	SCOPED(buffer_release) struct buffer whole = { 0 }, pieces = { 0 };
	finder_start(&finder, size);
	read_on(&finder, file, file->size, SIZE_MAX, &whole);

	finder_start(&finder, size);
	read_on(&finder, file, offset, 1 + offset % 37, &pieces);
	finder_start_at(&finder, size, finder.origin);
	for (size_t wanted; (wanted = finder_skip(&finder, offset));)
		finder_pass(&finder, (struct span){ file->data + finder.at, wanted });
	read_on(&finder, file, file->size, 1 + offset % 41, &pieces);
	/* Going on in the middle forgets how many tiny storages have been taken. */
	bool is_flood = whole.size >= 64 * sizeof(struct step);
	assert(is_flood || (whole.size == pieces.size &&
			    !memcmp(buffer_text(&whole), buffer_text(&pieces), whole.size)));
}

void fuzz(const struct buffer *input)
{
	static const char zeros[FILLING];
	SCOPED(buffer_release) struct buffer file = { 0 };
	buffer_add(&file, input->data, input->size);
	buffer_add(&file, zeros, sizeof(zeros));
	size_t offset = hash_short(input->data, input->size) % (input->size + 1);
	compare_readings(&file, file.size, offset);
	compare_readings(&file, SIZE_UNKNOWN, input->size - offset);
}

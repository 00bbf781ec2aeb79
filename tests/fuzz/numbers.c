/* Frames of numbers from a pack, and any bytes as numbers to be stored. */
#include "base/numbers/sample.h"
#include "core/layout/packed/codec.h"
#include "fuzz/fuzz.h"

#define LARGEST_TRIED (64 * KIB)

static struct codec codec;
static const struct span none;

static void decode(struct span frames)
{
	size_t size = numbers_stated_size(frames);
	if (!size || size > LARGEST_TRIED)
		return;
	SCOPED(memory_drop) char *out = memory_zeroed(size, 1), *anchor = memory_zeroed(size, 1);
	memcpy(anchor, frames.data, LESSER(size, frames.size));
	codec_decode(&codec, frames, none, out, size);
	codec_decode(&codec, frames, (struct span){ anchor, size }, out, size);
	assert(codec.scratch.planes.capacity <= 4 * LARGEST_TRIED);
}

/* The numbers come back. After a change to their frames, nothing else does. */
static void round_trip(struct numbers numbers, struct span anchor, uint64_t luck)
{
	SCOPED(buffer_release) struct buffer frames = { 0 };
	struct span data = numbers.bytes;
	SCOPED(memory_drop) char *out = memory_zeroed(data.size, 1);
	codec_encode(&codec, usual_coding(numbers.width), data, anchor, &frames);
	assert(codec_decode(&codec, buffer_span(&frames), anchor, out, data.size));
	assert(!memcmp(out, data.data, data.size));
	((unsigned char *)frames.data)[(luck >> 8) % frames.size] ^= (unsigned char)luck;
	assert(!codec_decode(&codec, buffer_span(&frames), anchor, out, data.size) ||
	       !memcmp(out, data.data, data.size));
}

void fuzz(const struct buffer *input)
{
	struct span bytes = buffer_span(input);
	decode(bytes);
	unsigned guess = sample_width(bytes);
	assert(guess == 0 || guess == 2 || guess == 4 || guess == 8);
	sample_repeats(bytes);
	for (unsigned width = 2; width <= 8 && 2 * (size_t)width <= bytes.size; width *= 2) {
		size_t half = bytes.size / 2 / width * width;
		struct numbers numbers = { { input->data + bytes.size - half, half }, width };
		struct span anchor = { input->data, half };
		sample_is_near(numbers, anchor.data);
		sample_overlaps(numbers.bytes, anchor);
		round_trip(numbers, none, little_endian(input->data, 3));
		round_trip(numbers, anchor, little_endian(input->data, 3));
	}
}

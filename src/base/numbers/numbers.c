#include "base/numbers/numbers.h"

#include "base/hash.h"
#include "base/numbers/planes.h"
#include "base/numbers/sample.h"

/* zstd passes over a frame that starts with this number and its own length. */
#define HEADER_FRAME 0x184D2A5AU
#define HEADER_SIZE 24
/* A frame for fewer bytes would spend more on its Huffman table than the table gains. */
#define SHORTEST_FRAME 768

struct header {
	uint64_t checksum; /* of the numbers, which a wrong anchor would spoil unnoticed */
	size_t size;
	unsigned width;
	struct banding banding;
};

void numbers_scratch_release(struct numbers_scratch *scratch)
{
	buffer_release(&scratch->values);
	buffer_release(&scratch->planes);
	buffer_release(&scratch->bands);
}

static void *room_in(struct buffer *buffer, size_t size)
{
	buffer_reserve(buffer, size);
	return buffer->data;
}

static void put_header(const struct header *header, struct buffer *out)
{
	buffer_add_little(out, HEADER_FRAME, 4);
	buffer_add_little(out, HEADER_SIZE - 8, 4);
	buffer_add_little(out, header->checksum, 8);
	buffer_add_little(out, header->size, 4);
	buffer_add_little(out, header->width, 1);
	buffer_add_little(out, header->banding.shift, 1);
	buffer_add_little(out, header->banding.lowest, 2);
}

/* The size is 0 if there is no header. */
static struct header take_header(struct span frames)
{
	const unsigned char *at = frames.data;
	if (frames.size < HEADER_SIZE || little_endian(at, 4) != HEADER_FRAME ||
	    little_endian(at + 4, 4) != HEADER_SIZE - 8)
		return (struct header){ 0 };
	return (struct header){ little_endian(at + 8, 8),
				(size_t)little_endian(at + 16, 4),
				at[20],
				{ at[21], (unsigned)little_endian(at + 22, 2) } };
}

size_t numbers_stated_size(struct span frames)
{
	return take_header(frames).size;
}

/*
 * A step of training is about as large for a small weight as for a large one. But the small one
 * counts in finer units, so its difference has more bits. Differences are therefore sorted by the
 * anchor's exponent, and each band of exponents gets a Huffman table of its own.
 */
static const uint8_t *find_bands(struct numbers_scratch *scratch, const struct header *header,
				 struct span anchor, struct starts *starts)
{
	size_t count = anchor.size / header->width;
	uint8_t *bands = room_in(&scratch->bands, count);
	plane_loops_for(header->width)->find_bands(anchor.data, count, header->banding, bands);
	bands_find_starts(bands, count, starts);
	return bands;
}

static void put_plane(struct compressor *compressor, const uint8_t *plane, size_t count,
		      const size_t starts[BANDS], int level, struct buffer *out)
{
	for (size_t band = 1, from = 0; from < count; band++) {
		size_t to = band < BANDS ? starts[band] : count;
		if (to < count && LESSER(to - from, count - to) < SHORTEST_FRAME)
			continue;
		struct span bytes = { plane + from, to - from };
		if (level == PLANE_LEVEL)
			compress_symbols(compressor, bytes, out);
		else
			compress_frame(compressor, bytes, (struct span){ 0 }, level, out);
		from = to;
	}
}

void numbers_encode(struct compressor *compressor, struct numbers_scratch *scratch,
		    struct numbers numbers, struct span anchor, int level, struct buffer *out)
{
	const struct plane_loops *loops = plane_loops_for(numbers.width);
	size_t size = numbers.bytes.size, count = size / numbers.width;
	struct starts starts = { 0 };
	struct header header = { hash_short(numbers.bytes.data, size), size, numbers.width };
	uint8_t *values = room_in(&scratch->values, size),
		*planes = room_in(&scratch->planes, size);
	if (anchor.size) {
		header.banding = sample_banding((struct numbers){ anchor, numbers.width });
		const uint8_t *bands = find_bands(scratch, &header, anchor, &starts);
		loops->subtract(numbers.bytes.data, anchor.data, count, planes);
		loops->sort(planes, bands, count, &starts, values);
	} else {
		loops->rotate(numbers.bytes.data, count, values);
	}
	loops->split(values, count, planes);
	put_header(&header, out);
	for (size_t plane = 0; plane < numbers.width; plane++)
		put_plane(compressor, planes + plane * count, count, starts.of[0], level, out);
}

bool numbers_decode(struct decompressor *decompressor, struct numbers_scratch *scratch,
		    struct span frames, struct span anchor, void *out, size_t size)
{
	struct header header = take_header(frames);
	const struct plane_loops *loops = plane_loops_for(header.width);
	if (!loops || !size || header.size != size || size % header.width ||
	    (anchor.size && anchor.size != size))
		return false;
	size_t count = size / header.width;
	struct starts starts;
	uint8_t *planes = room_in(&scratch->planes, size);
	if (!decompress_exactly(decompressor, frames, (struct span){ 0 }, planes, size))
		return false;
	if (anchor.size) {
		const uint8_t *bands = find_bands(scratch, &header, anchor, &starts);
		loops->join(planes, count, room_in(&scratch->values, size));
		loops->unsort(scratch->values.data, bands, count, &starts, out);
		loops->add(out, anchor.data, count);
	} else {
		loops->join(planes, count, out);
		loops->unrotate(out, count);
	}
	return hash_short(out, size) == header.checksum;
}

#include "core/layout/packed/cutter.h"

#include "base/hash.h"

#define AVERAGE_CHUNK (128 * KIB)
/* Past the smallest size, the chunk ends at any byte where the hash falls below this. */
#define THRESHOLD (UINT64_MAX / (AVERAGE_CHUNK - SMALLEST_CHUNK))
#define SKETCHED (8 * KIB)

void cutter_start(struct cutter *cutter, const struct dataset *dataset)
{
	*cutter = (struct cutter){ 0 };
	bool is_secret = dataset && keyring_derive(dataset, "dsver/gears", cutter->gears,
						   sizeof(cutter->gears));
	for (size_t i = 0; is_secret && i < COUNT_OF(cutter->gears); i++)
		cutter->gears[i] = little_endian(&cutter->gears[i], sizeof(uint64_t));
	for (size_t i = 0; !is_secret && i < COUNT_OF(cutter->gears); i++) {
		struct hash hash = hash_of(&(unsigned char){ (unsigned char)i }, 1);
		for (size_t j = 0; j < sizeof(uint64_t); j++)
			cutter->gears[i] = cutter->gears[i] << 8 | hash.bytes[j];
	}
}

/* How many of `size` bytes the chunk takes before it is as long as `limit`. */
static size_t until(const struct cutter *cutter, size_t limit, size_t size)
{
	return limit > cutter->size ? LESSER(limit - cutter->size, size) : 0;
}

size_t cutter_scan(struct cutter *cutter, struct span bytes, uint64_t *landmark)
{
	const unsigned char *data = bytes.data;
	const uint64_t *gears = cutter->gears;
	uint64_t hash = cutter->hash;
	size_t at = until(cutter, SMALLEST_CHUNK - CUTTER_WINDOW, bytes.size);
	for (size_t end = until(cutter, SMALLEST_CHUNK, bytes.size); at < end; at++)
		hash = (hash << 1) + gears[data[at]];

	bool found = false;
	size_t end = until(cutter, LARGEST_CHUNK, bytes.size);
#pragma GCC unroll 8
	while (at < end) {
		hash = (hash << 1) + gears[data[at++]];
		if (hash < THRESHOLD) {
			found = true;
			break;
		}
	}
	cutter->hash = hash;
	cutter->size += at;
	*landmark = found || cutter->size == LARGEST_CHUNK ? hash | 1 : NO_LANDMARK;
	if (*landmark != NO_LANDMARK)
		cutter->size = 0;
	return at;
}

void cutter_end_file(struct cutter *cutter)
{
	cutter->size = 0;
}

/* The least and the greatest hash of any 32 bytes in a row. Their own top bits say little. */
uint64_t cutter_sketch(const struct cutter *cutter, struct span chunk)
{
	const unsigned char *data = chunk.data;
	uint64_t hash = 0, least = UINT64_MAX, greatest = 0;
	for (size_t at = 0, end = LESSER(chunk.size, SKETCHED); at < end; at++) {
		hash = (hash << 2) + cutter->gears[data[at]];
		least = LESSER(least, hash);
		greatest = GREATER(greatest, hash);
	}
	return (least ^ least << 32) >> 32 << 32 | ((uint32_t)(greatest ^ greatest >> 32) & ~1U);
}

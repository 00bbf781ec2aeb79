/*
 * Cutting a file into chunks where its content says so. An insertion then moves only the cuts near
 * it. How a file is cut is no part of the format.
 */
#pragma once

#include "core/dataset/keyring.h"

/* The last chunk of a file may be smaller. */
#define SMALLEST_CHUNK (32 * KIB)
#define LARGEST_CHUNK (512 * KIB)
/* Each byte shifts the hash by one bit, so only this many of the last bytes affect the hash. */
#define CUTTER_WINDOW 64
/* The landmark of a chunk that ends only because its file does, or a tensor starts. */
#define NO_LANDMARK 0

struct cutter {
	uint64_t gears[256];
	uint64_t hash; /* of the last 64 bytes */
	size_t size;   /* of the chunk so far */
};

/* An encrypted dataset has secret gears, so that its cuts confirm no guess at a file. */
void cutter_start(struct cutter *cutter, const struct dataset *dataset);
/*
 * Returns how many of the bytes belong to the current chunk. If the chunk ends with them, it gets a
 * landmark: a hash of its last bytes, by which the chunk can be recognised after an edit.
 */
size_t cutter_scan(struct cutter *cutter, struct span bytes, uint64_t *landmark);
void cutter_end_file(struct cutter *cutter);

/*
 * A file's last chunk was not cut by its content. In place of a landmark it gets a sketch: two
 * numbers, each of which survives any edit but one to a certain few of the chunk's first bytes.
 */
uint64_t cutter_sketch(const struct cutter *cutter, struct span chunk);

static inline bool landmark_is_cut(uint64_t landmark)
{
	return landmark & 1;
}

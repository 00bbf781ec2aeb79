/*
 * Cutting a file into chunks where its content says so. An insertion then moves only the cuts near
 * it. How a file is cut is no part of the format.
 */
#pragma once

#include "base/stream.h"

#define LARGEST_CHUNK (512 * KIB)
/* The mark of a chunk that ends because its file does. */
#define NO_MARK 0

struct cutter {
	uint64_t gears[256];
	uint64_t hash; /* of the last 64 bytes */
	size_t size;   /* of the chunk so far */
};

void cutter_start(struct cutter *cutter);
/*
 * Returns how many of the bytes belong to the current chunk. If it ends with them, it gets a
 * `mark`, by which it can be recognised after an edit, and the next one starts.
 */
size_t cutter_scan(struct cutter *cutter, struct span bytes, uint64_t *mark);
void cutter_end_file(struct cutter *cutter);

/*
 * The loops over arrays of little-endian numbers, for each width. They treat a float as an integer,
 * so every bit comes back, and a NaN is nothing special. No array needs to be aligned.
 */
#pragma once

#include "base/memory.h"

#define BANDS 8

/* A number's band is its exponent less `lowest`, kept within 0 and BANDS - 1. */
struct banding {
	unsigned shift; /* how many of a number's top 16 bits lie below the exponent */
	unsigned lowest;
};

/*
 * Each step of a sort waits for the step before. So an array is sorted as several lanes side by
 * side, which the processor can overlap.
 */
#define LANES 4

/* Where each lane's numbers of a band begin, once sorted. The last lane also has the remainder. */
struct starts {
	size_t of[LANES][BANDS];
};

struct plane_loops {
	/* Puts the sign last, so that the exponent has the top byte to itself. */
	void (*rotate)(const void *numbers, size_t count, void *out);
	void (*unrotate)(void *numbers, size_t count);
	/* Differences are folded, so that a small one has few bits whatever its sign. */
	void (*subtract)(const void *numbers, const void *anchor, size_t count, void *out);
	void (*add)(void *differences, const void *anchor, size_t count);

	void (*find_bands)(const void *numbers, size_t count, struct banding, uint8_t *out);
	/* Both keep the order within a band. */
	void (*sort)(const void *numbers, const uint8_t *bands, size_t count, const struct starts *,
		     void *out);
	void (*unsort)(const void *sorted, const uint8_t *bands, size_t count,
		       const struct starts *, void *out);

	/* A plane has the same byte of every number. The lowest comes first. */
	void (*split)(const void *numbers, size_t count, uint8_t *planes);
	void (*join)(const uint8_t *planes, size_t count, void *out);
};

/* NULL unless the width is 2, 4 or 8 bytes. */
const struct plane_loops *plane_loops_for(unsigned width);
void bands_find_starts(const uint8_t *bands, size_t count, struct starts *out);

/*
 * Guesses which of the base's chunks a new chunk is an edit of. Edits change a chunk's bytes, but
 * seldom its cuts. So the guess is the chunk with the same landmark, or else the next in order. A
 * small file has no cuts, and at a new path it is recognised by its sketch and its name.
 * A tensor is recognised by its own name, and its chunks follow in order.
 */
#pragma once

#include "core/layout/packed/kin.h"
#include "core/layout/packed/slicer.h"

#define HINT_BITS (1 << 18)

struct matcher {
	struct guide guide; /* for the slicer */
	const struct survey *survey;
	struct stock *stock;
	uint64_t *landmarks; /* for each place in the survey's sequence */
	struct index by_landmark;
	size_t expected; /* the next place in that sequence, or its end */
	unsigned misses;
	const char *path;

	struct kin kin;
	uint8_t *hints; /* HINT_BITS that rule out most landmarks at once; NULL until needed */
	struct followed_tensor {
		uint64_t start; /* in its file; 0 for none */
		bool has_kin, may_be_table;
		bool has_shifted; /* its last chunk has ended where seeking found a landmark */
		size_t found;	  /* 1 + the place that seeking has found for this chunk, or 0 */
		size_t passed;	  /* 1 + the last such place */
		unsigned misses;
	} tensor;
	bool in_tensor; /* the chunk that is being cut */

	/* The base's files of one chunk that the new version may not have at their paths. */
	struct {
		struct departed *items;
		size_t count, capacity;
	} departed;
	struct index by_trait;
};

/* `fresh` is the content of the new files. */
void matcher_start(struct matcher *matcher, const struct survey *survey, struct stock *stock,
		   const struct content *fresh);
void matcher_release(struct matcher *matcher);

void matcher_begin_file(struct matcher *matcher, const char *path);
/* Returns the base's chunk that the file's next chunk is likely to be an edit of, or NO_CHUNK. */
uint32_t matcher_next(struct matcher *matcher, uint64_t landmark);
/* As matcher_next(), for a file of one chunk that it had no guess for. Thread-safe. */
uint32_t matcher_find_moved(const struct matcher *matcher, const char *path, uint64_t sketch);

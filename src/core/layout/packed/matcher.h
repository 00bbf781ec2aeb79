/*
 * Guessing which of the base's chunks a new one is an edit of. Edits change a chunk's bytes, but
 * seldom its cuts. So it is the one that ends at the same mark, or else the one that comes next.
 */
#pragma once

#include "core/layout/packed/survey.h"

struct matcher {
	const struct survey *survey;
	uint64_t *marks; /* for each place in the survey's sequence */
	struct index by_mark;
	size_t expected; /* a place there, or its end */
	unsigned misses;
};

void matcher_start(struct matcher *matcher, const struct survey *survey, const struct stock *stock);
void matcher_release(struct matcher *matcher);
void matcher_begin_file(struct matcher *matcher, const char *path);
/* Takes the mark of the file's next chunk. May give NO_CHUNK. */
uint32_t matcher_next(struct matcher *matcher, uint64_t mark);

/*
 * Guessing what will be read next. A stride is one reader's way through a list of files, in order
 * or nearly so. Strides are told apart by where their reads fall, since one open file may serve
 * many threads, and one reader opens many files. The longer a stride has lasted, the further ahead
 * of it is read, up to an equal share of the budget. All calls are thread-safe.
 */
#pragma once

#include "core/dataset/filelist.h"

/* A small file counts as this much, since it may take a request of its own. */
#define LEAST_WEIGHT (64 * KIB)

/* A byte of a file. Positions in one list are in the order of its entries. */
struct position {
	const struct file *file;
	uint64_t offset;
};

/* From a position up to another, whose file is in the list too. Zeroed, it is empty. */
struct forecast {
	struct position from, to;
};

struct strides;
struct strides *strides_new(void);
void strides_free(struct strides *strides);

/* Takes note of a read, and says what to fetch now that no earlier forecast has had. */
struct forecast strides_note(struct strides *strides, const struct filelist *list,
			     struct position at, size_t length);
/* The bytes here were not fetched ahead, or are gone again. The next forecast starts over. */
void strides_note_miss(struct strides *strides, struct position at);
void strides_forget(struct strides *strides, const struct filelist *list);

/*
 * The names in a dataset, newest first, from as little listing as will do. A name is only a folder:
 * version.h says whether it is a version.
 *
 * Where a listing can start after a name, a few batches are asked for at once, from several times
 * in the past. A batch that has names and runs to the end holds the newest name; the other batches
 * narrow the range for the next round. So the cost follows how much is asked for, not how much
 * there is.
 */
#pragma once

#include "core/dataset/dataset.h"
#include "core/dataset/name.h"

struct times {
	int64_t *items;
	size_t count, capacity;
};

struct history {
	struct dataset *dataset;
	int64_t unlisted;   /* names up to this time are yet to be listed; TIME_NONE if none */
	struct times found; /* listed, but not yet handed out */
	size_t taken;
	bool sorted;
	struct strlist strays; /* the listed folders whose names are not times */
	bool wants_one;	       /* set by a caller that expects to need only the first name */
	struct search *search;
};

/* Starts at the newest name that is not later than `until`, which may be TIME_LAST. */
void history_start(struct history *history, struct dataset *dataset, int64_t until);
/* Gives TIME_NONE after the oldest. Peeking leaves the name for the next call. */
struct error *history_next(struct history *history, int64_t *out) MUST_USE;
struct error *history_peek(struct history *history, int64_t *out) MUST_USE;
void history_release(struct history *history);

/* All names from `since` to `until`, oldest first, however many there are. */
struct error *history_between(struct dataset *dataset, int64_t since, int64_t until,
			      struct times *out) MUST_USE;
/* The first few names after a time, oldest first. */
struct error *history_first_after(struct dataset *dataset, int64_t time, struct times *out)
	MUST_USE;
void times_release(struct times *times);

/* The names of all the folders, oldest first. */
struct error *history_names(struct dataset *dataset, struct strlist *out) MUST_USE;
/* The names that have an archive, in the dataset or elsewhere, oldest first. */
struct error *history_archives(struct dataset *dataset, struct strlist *out) MUST_USE;
struct error *history_has_archive(struct dataset *dataset, const char *name, bool *out) MUST_USE;

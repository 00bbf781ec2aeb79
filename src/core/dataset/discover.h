/*
 * Finding the datasets below a root or around a place. The way down enters a dataset's folder too,
 * but passes over versions, hidden directories and symbolic links.
 */
#pragma once

#include "core/dataset/dataset.h"

typedef struct error *discover_fn(struct dataset *dataset, const char *key, void *arg);

/*
 * Visits each dataset in order of its key, which is "" for the root itself. A visit that fails, or
 * a directory that cannot be listed, gives a warning and does not stop the search. The error then
 * has the kind of the first failure. Finding no dataset is ERR_NOT_FOUND.
 *
 * Warns of the links that it passes over, and of datasets with only custom versions. If
 * `hiding_link` is not NULL, it looks behind the links too, and gives the URL of one that hides a
 * dataset, or NULL.
 */
struct error *discover(struct store *root, discover_fn *visit, void *arg, char **hiding_link)
	MUST_USE;

/*
 * Gives the URL of a dataset at or below a place that is about to be replaced, or NULL. Hidden
 * datasets count, and so do datasets with only custom versions, and an unfinished adoption's data.
 */
struct error *discover_within(struct store *place, char **url) MUST_USE;
/* The URL of a dataset that has this place in one of its versions or records, or NULL. */
char *discover_around(struct store *place, bool replacing);
/* Refuses a place within a version, since a version never changes and is deleted with all in it. */
struct error *discover_check_outside(struct store *place) MUST_USE;

/* Refuses to begin a dataset at TABLE/day=1/file, which is meant as a place in that table. */
struct error *discover_check_no_partition(struct store *place) MUST_USE;

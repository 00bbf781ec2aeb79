/*
 * Finding the datasets under a root, also those that lie in another's folder. Versions, hidden
 * directories and symbolic links are passed over.
 */
#pragma once

#include "core/dataset/dataset.h"

typedef struct error *discover_fn(struct dataset *dataset, const char *key, void *arg);

/*
 * Visits each dataset in order of its key, which is "" for the root itself. It goes on past those
 * that fail and past directories that cannot be listed, warns of each, and returns an error of the
 * first one's kind. Finding none is ERR_NOT_FOUND.
 */
struct error *discover(struct store *root, discover_fn *visit, void *arg) MUST_USE;
/* The same, and warns of the links, and the datasets with only custom versions, that it skips. */
struct error *discover_for_copy(struct store *root, discover_fn *visit, void *arg) MUST_USE;

/*
 * For what is about to replace a place: the URL of a dataset at or below it, or NULL. Hidden ones
 * count here, as do those with only custom-named versions and the data of an unfinished adoption.
 */
struct error *discover_within(struct store *place, char **url) MUST_USE;
/* The URL of a dataset that has this place in one of its versions or records, or NULL. */
char *discover_around(struct store *place, bool replacing);
/* Whoever writes asks this first: a version never changes, and is deleted with all in it. */
struct error *discover_check_outside(struct store *place) MUST_USE;

/* Refuses to begin a dataset at TABLE/day=1/file, which is meant as a place in that table. */
struct error *discover_check_no_partition(struct store *place) MUST_USE;

/*
 * What listings show of a dataset's versions. To compare every version in every run would take too
 * many requests, so each gets a fingerprint: a short hash that changes whenever its manifest or
 * archive does or, for a foreign version, any of its files.
 */
#pragma once

#include "core/dataset/dataset.h"
#include "core/dataset/fields.h"

struct listing {
	json_t *fingerprints; /* by name, for each version and archive */
	json_t *outcomes;     /* by name, the fingerprint of each outcome, version or not */
	json_t *written;      /* by name: the store's time of the manifest or the archive */
};

struct error *listing_take(struct dataset *dataset, struct listing *out) MUST_USE;
void listing_release(struct listing *listing);

/* The fingerprint of a version that dsver has just stored, or "" if it has gone again. */
struct error *listing_fingerprint(struct dataset *dataset, const char *name, bool is_archive,
				  char **out) MUST_USE;
/* A hash that changes whenever the file does. */
uint64_t listing_hash_file(const char *name, const struct store_info *info);
/* Adds the object's keys that are names of versions to `out`, and sorts `out`. */
void listing_names(json_t *object, struct strlist *out);

/* What a dataset takes in its store, and whose the bytes are. Hard links to one file count once. */
#pragma once

#include "core/dataset/dataset.h"

struct footprint {
	uint64_t stored; /* all of it */
	uint64_t archives;
	uint64_t leftovers; /* what belongs to no version, archive or tag; work under way too */
	uint64_t
		unlisted; /* in objects that none of the versions asked about uses, but others do */
	bool has_objects;

	/* For each of the versions that were asked about. */
	struct holding {
		uint64_t exclusive; /* what no other version holds */
		uint64_t frees; /* what goes with it, once those before it in the list have gone */
	} * holdings;
	uint64_t objects_freed, object_bytes_freed; /* by a collector, once they have all gone */
};

/*
 * `names` are sorted. With `are_all`, they are all the visible versions; otherwise `leftovers` is
 * not known. On ERR_DAMAGED the totals still hold, and no object counts as anybody's own or left
 * over.
 */
struct error *footprint_measure(struct dataset *dataset, const struct strlist *names, bool are_all,
				struct footprint *out) MUST_USE;
void footprint_release(struct footprint *footprint);

/* How many of the bytes that a version stores would outlast it, because others hold them too. */
struct error *footprint_shared(struct dataset *dataset, const char *name, uint64_t *out) MUST_USE;

/* What a dataset takes in its store, and whose the bytes are. Hard links to one file count once. */
#pragma once

#include "core/dataset/dataset.h"

struct footprint {
	uint64_t stored; /* all the bytes */
	uint64_t archives;
	uint64_t leftovers; /* what belongs to no version, archive or tag; work under way too */
	uint64_t unlisted;  /* in objects that only other versions use */
	bool found_objects;

	/* For each of the versions that were asked about. */
	struct holding {
		uint64_t exclusive; /* what no other version holds */
		uint64_t frees;	    /* what goes with it, once the earlier versions have gone */
	} * holdings;
	uint64_t objects_freed, object_bytes_freed; /* by a collector, once they have all gone */
};

/*
 * `names` are sorted. `leftovers` is known only if they `are_all` the visible versions. On
 * ERR_DAMAGED the totals still hold, and no object counts as a version's own or as left over.
 */
struct error *footprint_measure(struct dataset *dataset, const struct strlist *names, bool are_all,
				struct footprint *out) MUST_USE;
void footprint_release(struct footprint *footprint);

/* How many of a version's stored bytes would outlast it, because other versions hold them too. */
struct error *footprint_shared(struct dataset *dataset, const char *name, uint64_t *out) MUST_USE;

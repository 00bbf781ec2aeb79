/* A prune from end to end: sweep, decide, archive, remove, collect. */
#pragma once

#include "core/prune/collect.h"
#include "core/prune/policy.h"
#include "core/prune/sweep.h"

struct prune_options {
	struct rules rules;
	const char *version; /* a selector of the one version to remove, in place of the rules */
	bool force;
	bool leftovers; /* only sweep */
	bool archive;
	struct store *archive_dir; /* where the archives go; NULL for within the dataset */
	bool archived;		   /* work on the archives rather than the versions */
	bool dry_run;
};

struct prune_result {
	struct decisions decisions;
	struct swept swept;
	struct collected collected; /* in a dry run, what would be collected */
	bool found_objects;	    /* known only after a dry run */
	uint64_t bytes_kept;	    /* the named version's bytes that other versions share */
};

/* The result says what was removed even if something then failed. */
struct error *prune(struct dataset *dataset, const struct prune_options *options,
		    struct prune_result *out) MUST_USE;
void prune_result_release(struct prune_result *result);

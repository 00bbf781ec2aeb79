/* Removing what dead writers, killed prunes and abandoned jobs have left. Live work stays. */
#pragma once

#include "core/dataset/dataset.h"

/* A prune makes and deletes this file at the top of a dataset. A killed prune leaves it behind. */
#define PERMISSION_PROBE STORE_TEMP_PREFIX "dsver-prune"

struct swept {
	struct strlist leftovers; /* a few words on each leftover */
	struct strlist versions;  /* the versions that another prune had left half removed */
};

/* With `force`, suspended saves go too, however young they are. */
struct error *sweep(struct dataset *dataset, bool dry_run, bool force, struct swept *out) MUST_USE;
void swept_release(struct swept *swept);

/* Taking away what dead writers, killed prunes and abandoned jobs have left, and no live work. */
#pragma once

#include "core/dataset/dataset.h"

struct swept {
	struct strlist leftovers; /* a few words on each */
	struct strlist versions;  /* those whose removal another prune had left unfinished */
};

struct error *sweep(struct dataset *dataset, bool dry_run, struct swept *out) MUST_USE;
void swept_release(struct swept *swept);

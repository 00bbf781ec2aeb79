/*
 * A dataset's entries in a stash. Those of an encrypted dataset are padded and sealed, and their
 * keys are disguised, so that without the password the stash confirms no guess at what it holds.
 * The calls are otherwise those of stash.h.
 */
#pragma once

#include "core/dataset/dataset.h"
#include "core/mount/stash.h"

bool sealed_stash_get(struct stash *stash, const struct dataset *dataset, struct sha256 key,
		      struct buffer *out);
void sealed_stash_put(struct stash *stash, const struct dataset *dataset, struct sha256 key,
		      struct span bytes);
void sealed_stash_remove(struct stash *stash, const struct dataset *dataset, struct sha256 key);

/*
 * Nothing shows for certain that a foreign version is whole, so a mirror may have copied only part
 * of one. That copy is replaced once the source has more, but only if no byte of the copy is lost.
 */
#pragma once

#include "core/mirror/mirror.h"

/*
 * For a name under which the source and the mirror have different data. If the mirror's version is
 * a copy of the source's, which has only grown since, this frees the name and calls `copy`.
 * Otherwise nothing changes.
 */
struct error *outgrown_replace(struct dataset *target, const struct mirror_source *source,
			       const char *name, mirror_take_fn *copy, void *arg, bool *replaced)
	MUST_USE;

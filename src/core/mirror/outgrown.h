/*
 * Nothing shows for certain that a foreign version is whole, so a mirror may have copied a part of
 * one. That copy is replaced once the source has more, but only if no byte of it is lost thereby.
 */
#pragma once

#include "core/mirror/mirror.h"

/*
 * For a name under which the two sides have other data. If the mirror's is its own copy, and the
 * source's has merely grown since, this frees the name and calls `copy`. Otherwise it does nothing.
 */
struct error *outgrown_replace(struct dataset *target, const struct mirror_source *source,
			       const char *name, mirror_take_fn *copy, void *arg, bool *replaced)
	MUST_USE;

/* The Removing protocol, with each step batched over all the versions. */
#pragma once

#include "core/dataset/claim.h"

/*
 * Removes the sorted `names`, but spares a version with a tag, or a tagger's or writer's claim.
 * With `untag` it removes a tagged version too, and its tags with it.
 * Adds to `removed` each name that has passed the commit point, even if a later step fails.
 */
struct error *removal_run(struct dataset *dataset, const struct strlist *names, bool untag,
			  struct strlist *removed) MUST_USE;

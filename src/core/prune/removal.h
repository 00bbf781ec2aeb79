/* The Removing protocol, with each step batched over all the versions. */
#pragma once

#include "core/dataset/claim.h"

struct removal_options {
	bool untag;	 /* remove a tagged version too, and its tags with it */
	bool leaves_gap; /* record where the versions were */
};

/*
 * Removes the sorted `names`, but spares a version with a tag, or a tagger's or writer's claim.
 * Adds to `removed` each name that has passed the commit point, even if a later step fails.
 */
struct error *removal_run(struct dataset *dataset, const struct strlist *names,
			  struct removal_options options, struct strlist *removed) MUST_USE;

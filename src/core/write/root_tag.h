/* One tag on all the datasets under a root. */
#pragma once

#include "core/read/root.h"
#include "core/version/tag.h"

/*
 * Changes no member unless every member has such a version and can take the tag. Leaves in
 * `members` the datasets that have the tag afterwards, even if others have failed. The change's
 * `version` is not used.
 */
struct error *root_tag(struct members *members, const struct selector *selector,
		       struct tag_change change) MUST_USE;
/* Leaves in `members` the datasets that lost the tag. ERR_NOT_FOUND only if none had it. */
struct error *root_untag(struct members *members, struct tag_change change) MUST_USE;

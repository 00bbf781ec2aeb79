/* Rolling back all the datasets under a root, under one new name, as a Kedro run has. */
#pragma once

#include "core/read/root.h"
#include "core/write/publish.h"

struct root_restore {
	const struct selector *selector;
	const struct publish_options *options;
	const char *path_prefix; /* what the user puts before a path on this host, or NULL */
};

/*
 * Changes no member unless every member has such a version. `out` has a result for each member, in
 * the order of `members` afterwards. A member whose latest version has that data already is
 * `unchanged`.
 */
struct error *root_restore(struct members *members, struct root_restore request,
			   struct publish_result out[]) MUST_USE;

/*
 * Putting a payload at a local path, whole or not at all. It is built in a hidden folder that only
 * its owner can enter, and takes the place of what was there once all of it has been checked.
 */
#pragma once

#include "core/local/destination.h"

struct landing {
	const struct target *target;
	bool tree;
	bool inside; /* the target is a directory that cannot be replaced, only filled */
	struct store *folder;
	struct store *payload; /* where to build it */
};

struct error *landing_begin(const struct target *target, bool tree, struct landing *out) MUST_USE;
/* What the new file, or the top of the new tree, has to withhold is kept whatever was there. */
struct error *landing_finish(struct landing *landing, unsigned withheld) MUST_USE;
/* Follows any landing_begin(). Deletes the folder, with the old data or the unfinished new. */
struct error *landing_end(struct landing *landing) MUST_USE;

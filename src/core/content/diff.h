/* Comparing two payloads: by their lists where those tell, and otherwise by reading. */
#pragma once

#include "core/content/content.h"

enum change {
	CHANGE_ADDED,
	CHANGE_MODIFIED,
	CHANGE_MODE,
	CHANGE_REMOVED
};

typedef void diff_fn(enum change change, const struct file *file, void *arg);

/*
 * Visits the differences in order of path, passing over what is excluded. Both are listed.
 * Streamed content may get used up.
 */
struct error *diff(struct content *old, struct content *new, diff_fn *visit, void *arg) MUST_USE;

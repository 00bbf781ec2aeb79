/* Making what stays in a user's folder as private as the version says, without fetching it. */
#pragma once

#include <sys/stat.h>

#include "core/local/update_plan.h"

/* The mask for something at `path` that keeps the group which `old` has. */
unsigned tighten_mask(const char *path, const struct stat *old, unsigned withheld);

/*
 * Lists the folder's entries that are to withhold more. As with any other edit, what the user has
 * opened up stays so while the version brings nothing new. `out` borrows the paths.
 */
void tighten_plan(const struct update_sides *sides, const struct update_plan *plan,
		  struct filelist *out);
struct error *tighten_apply(const struct filelist *entries, const char *folder) MUST_USE;

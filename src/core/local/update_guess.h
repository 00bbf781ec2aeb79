/*
 * Doing without a baseline. A file that some version has under its path is taken for one that dsver
 * put there: it may be left from an older version, and replacing it loses nothing.
 */
#pragma once

#include "core/content/selection.h"
#include "core/local/destination.h"
#include "core/local/update_plan.h"

/*
 * Adds those of the files in the scope to `found`. `unknown` gets the others that neither the
 * version nor the baseline accounts for, which count as the user's.
 */
struct error *update_guess(const struct update_sides *sides, struct content *local,
			   const struct destination *to, const struct scope *scope,
			   struct filelist *found, struct strlist *unknown) MUST_USE;

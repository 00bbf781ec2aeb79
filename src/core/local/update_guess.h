/*
 * Doing without a baseline. A file that some version has under its path is taken for one that dsver
 * put there: it may be left from an older version, and replacing it loses nothing.
 */
#pragma once

#include "core/local/destination.h"
#include "core/local/update_plan.h"

/* Adds those files to `found`. Warns of the rest that the version lacks, which stay. */
struct error *update_guess(const struct update_sides *sides, struct content *local,
			   const struct destination *to, struct filelist *found) MUST_USE;

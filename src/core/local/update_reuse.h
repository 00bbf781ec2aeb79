/* Taking the bytes that an update needs from the folder's own files, as after a rename. */
#pragma once

#include "core/content/content.h"
#include "core/local/update_plan.h"

/*
 * Copies into `staged` those of the version's files in `left` that the folder has under any name.
 * Takes them out of `left`, and off the total that is `fetched`.
 */
struct error *update_reuse(struct content *folder, const struct filelist *version,
			   const struct subset *left, struct store *staged, struct totals *fetched)
	MUST_USE;

/* Drops from the plan's `doomed` each file whose bytes the version has under any name. */
void update_drop_moved(const struct filelist *wanted, struct update_plan *plan);

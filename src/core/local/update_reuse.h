/* Taking the bytes that an update needs from the folder's own files, as after a rename. */
#pragma once

#include "core/content/content.h"
#include "core/local/update_plan.h"

/*
 * Copies into `staged` those of the files to fetch that the folder has under any name, and spares
 * them in `wanted`. Takes them off the plan's total.
 */
struct error *update_reuse(struct content *folder, struct filelist *wanted,
			   struct update_plan *plan, struct store *staged) MUST_USE;

/* Drops from the plan's `doomed` each file whose bytes the version has under any name. */
void update_drop_moved(const struct filelist *wanted, struct update_plan *plan);

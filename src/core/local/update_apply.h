/* Changing a folder by a plan. An update calls these functions in their order here. */
#pragma once

#include "core/local/changes.h"
#include "core/local/stage.h"
#include "core/local/update_plan.h"

/* Drops from the plan's `doomed` each file whose bytes `wanted` has under any name. */
void update_drop_moved(const struct filelist *wanted, struct update_plan *plan);
/*
 * Writes the files that the plan fetches into the stage. A file that the folder has under any name,
 * as after a rename, is copied from there, and is taken off the plan's total.
 */
struct error *update_fetch(const struct update_sides *sides, struct update_plan *plan,
			   struct content *folder, struct content *version, struct stage *stage)
	MUST_USE;

/* ERR_CONFLICT if a file that is to go has been written to since the plan was made. */
struct error *update_check_unchanged(const struct update_sides *sides,
				     const struct update_plan *plan, struct store *folder) MUST_USE;
/* ERR_CONFLICT if the plan would part a SQLite database from its journal. */
struct error *update_check_databases(const struct update_sides *sides,
				     const struct update_plan *plan, const struct folder *folder,
				     const char *staged) MUST_USE;

/* Changes the modes of the entries that update_find_too_open() has listed. */
struct error *update_tighten(const struct filelist *entries, const char *folder) MUST_USE;
/* `staged` has the fetched files under their paths. Each step can be repeated after a kill. */
struct error *update_apply(const struct update_sides *sides, const struct update_plan *plan,
			   const char *folder, const char *staged) MUST_USE;

/* Changing a folder by a plan, once all that it needs has been fetched. */
#pragma once

#include "core/local/update_plan.h"

/* ERR_CONFLICT if a file that is to go has been written to since the plan was made. */
struct error *update_check_unchanged(const struct update_sides *sides,
				     const struct update_plan *plan, struct store *folder) MUST_USE;
/* `staged` has the fetched files under their paths. Each step is one that can be repeated. */
struct error *update_apply(const struct update_sides *sides, const struct update_plan *plan,
			   const char *folder, const char *staged) MUST_USE;

/*
 * Moves the files at these paths out of the folder, into a new private directory beside it, and
 * warns where they are.
 */
struct error *update_set_aside(const char *folder, const struct strlist *paths) MUST_USE;

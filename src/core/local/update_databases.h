/* Keeping an update from parting a SQLite database and its journal. */
#pragma once

#include "core/local/folder.h"
#include "core/local/update_plan.h"

/* ERR_CONFLICT if a journal would undo the plan. `staged` holds the files that were fetched. */
struct error *update_check_databases(const struct update_sides *sides,
				     const struct update_plan *plan, const struct folder *folder,
				     const char *staged) MUST_USE;

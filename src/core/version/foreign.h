/*
 * Versions that another program wrote. No manifest says that such a version is whole, so it is
 * judged by its files: it must have data, and nothing by which an engine shows work under way.
 */
#pragma once

#include "core/version/version.h"

/* Decides the state of a name that has a payload, no outcome and no writer's claim. */
struct error *foreign_look(struct dataset *dataset, struct version *version, bool cursory) MUST_USE;
/* Lists the whole tree. ERR_NOT_FOUND if the full listing shows the version to be unfinished. */
struct error *foreign_list_files(struct dataset *dataset, struct version *version) MUST_USE;
struct error *foreign_is_unfinished(const struct dataset *dataset, const char *name,
				    const char *sign);

/* ERR_DAMAGED, for a name with a marker and no outcome: no other program writes markers. */
struct error *foreign_is_marker(const char *dataset, const char *name);

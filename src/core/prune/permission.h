/*
 * Whether a prune may delete, found out before the commit point. Otherwise a user who may write but
 * not delete would hide the versions, and free nothing.
 */
#pragma once

#include "core/dataset/dataset.h"

/* Made and removed at the top of a dataset. A prune that is killed leaves it for the sweep. */
#define PERMISSION_PROBE STORE_TEMP_PREFIX "dsver-prune"

/* For what removing any of the versions takes: their folders, outcomes and objects. */
struct error *permission_check(struct dataset *dataset, const struct strlist *names) MUST_USE;
/* For the files within one version, where each has permissions of its own. */
struct error *permission_check_files(struct dataset *dataset, const char *name) MUST_USE;
struct error *permission_check_archives(struct dataset *dataset) MUST_USE;

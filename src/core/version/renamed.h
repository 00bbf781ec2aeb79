/*
 * A payload is called after its dataset, so a renamed dataset seems to have lost every payload.
 * Such a dataset may not be read or written: a new version would fit only the new name.
 */
#pragma once

#include "core/version/version.h"

/* ERR_DAMAGED, saying how to rename, if the dataset had another name. Sets `is_renamed`. */
struct error *renamed_check(struct dataset *dataset) MUST_USE;
/* As renamed_check(), but sends no request unless the `listed` version gives cause for doubt. */
struct error *renamed_check_by(struct dataset *dataset, const struct version *listed) MUST_USE;
/* As renamed_check(), for a listed name not yet looked at. One request if its payload is there. */
struct error *renamed_check_at(struct dataset *dataset, const char *name) MUST_USE;

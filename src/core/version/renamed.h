/*
 * A payload is called after its dataset, so a dataset that has been renamed seems to have lost them
 * all. Nothing may be read from it or written to it: a new version would fit only the new name.
 */
#pragma once

#include "core/version/version.h"

/* ERR_DAMAGED, saying how to rename, if the dataset had another name. Sets `is_renamed`. */
struct error *renamed_check(struct dataset *dataset) MUST_USE;
/* The same, but sends no request unless a name that was listed has given cause for doubt. */
struct error *renamed_check_by(struct dataset *dataset, const struct version *listed) MUST_USE;
/* The same for a name that was listed and not looked at. One request, if it has its payload. */
struct error *renamed_check_at(struct dataset *dataset, const char *name) MUST_USE;

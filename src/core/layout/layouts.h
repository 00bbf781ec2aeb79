/* The layouts that there are, and reading a version by its own. */
#pragma once

#include "core/layout/layout.h"

const struct layout *layout_get(enum layout_id id);
const struct layout *layout_of(const struct version *version);
struct content *layout_open(struct dataset *dataset, struct version *version);
/* The one walk over what a version stores, as far as its files are listed. */
struct error *layout_each_stored(struct dataset *dataset, const struct version *version,
				 stored_fn *visit, void *arg) MUST_USE;

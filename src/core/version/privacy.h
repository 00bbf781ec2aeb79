/*
 * Nothing that dsver writes is more readable than its source. A manifest says what each file's
 * source withheld. The store may withhold more, if another program wrote the files, or their owner
 * has since closed them or the dataset. These calls add that to a listed version's files.
 */
#pragma once

#include "core/version/version.h"

/* As store_stat(), but `withheld` is what a copy that stays within the dataset has to withhold. */
struct error *privacy_stat_within(struct dataset *dataset, const char *key, struct store_info *out)
	MUST_USE;
/* For a copy that stays within the dataset. */
struct error *privacy_of_version(struct dataset *dataset, struct version *version) MUST_USE;
/* For a copy that leaves the dataset, and so the protection of the dataset's own directory. */
struct error *privacy_on_leaving(struct dataset *dataset, struct version *version) MUST_USE;

/* Has the owner closed the version's folder? Its objects are then too open to be reused. */
struct error *privacy_is_closed(struct dataset *dataset, const struct version *version, bool *out)
	MUST_USE;

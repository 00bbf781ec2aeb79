/*
 * Nothing that dsver writes is more readable than where it came from. A manifest says what each
 * file's source withheld. The store may withhold more: another program wrote the files, or their
 * owner has since closed them or the dataset. These add that to a listed version's files.
 */
#pragma once

#include "core/version/version.h"

/* For a copy that stays within the dataset. */
struct error *privacy_of_version(struct dataset *dataset, struct version *version) MUST_USE;
/* For one that leaves it, and with that the protection of the dataset's own directory. */
struct error *privacy_on_leaving(struct dataset *dataset, struct version *version) MUST_USE;

/* Has its owner closed the version's folder since? Its objects are then too open to be reused. */
struct error *privacy_is_closed(struct dataset *dataset, const struct version *version, bool *out)
	MUST_USE;

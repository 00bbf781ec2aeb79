/* Making a version out of one that exists: as the newest of its dataset, or in another. */
#pragma once

#include "core/write/publish.h"

/*
 * What a new version takes over from its original, in a form that can go to another host: the
 * "dataset" as the user knows it, the "version" with its "layout", whether it is "archived", and
 * the header of its "manifest" if it has one.
 */
json_t *restore_describe(const char *dataset, const struct version *version);

/*
 * Publishes a version of this dataset again, under a new name. `home` names the dataset. What the
 * options have as `origin` is added to the one that it records.
 */
struct error *restore(struct dataset *dataset, const char *home, struct version *version,
		      const struct publish_options *options, struct publish_result *out) MUST_USE;
/* Publishes one under its own name. If the same is there already, the result is `unchanged`. */
struct error *restore_copy(struct dataset *target, const json_t *original, struct content *content,
			   const struct publish_options *options, struct publish_result *out)
	MUST_USE;

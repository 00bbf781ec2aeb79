/* Making a version out of one that exists: as the newest of its dataset, or in another. */
#pragma once

#include "core/write/publish.h"

/* What a new version takes over from an existing version, which may be on another host. */
struct original {
	char *dataset; /* as the user knows it */
	char *version, *layout;
	bool archived;
	json_t *manifest; /* its header; NULL for a foreign version */
};

/* Fails for a custom name that is not UTF-8, since no record could hold the name. */
struct error *original_of(const char *dataset, const struct version *version, struct original *out)
	MUST_USE;
void original_release(struct original *original);

/*
 * Publishes a version of this dataset again, under a new name. `home` is the dataset as the user
 * knows it. The fields of the options' `origin` are added to the origin that is recorded.
 */
struct error *restore(struct dataset *dataset, const char *home, struct version *version,
		      const struct publish_options *options, struct publish_result *out) MUST_USE;
/* Publishes a copy under the original's name. If the target has it already, that is `unchanged`. */
struct error *restore_copy(struct dataset *target, const struct original *original,
			   struct content *content, const struct publish_options *options,
			   struct publish_result *out) MUST_USE;
/*
 * As restore_copy(), for a caller that has seen that the target lacks the name, which is a time. If
 * the name has been taken since, that is ERR_CONFLICT.
 */
struct error *restore_copy_missing(struct dataset *target, const struct original *original,
				   struct content *content, const struct publish_options *options,
				   struct publish_result *out) MUST_USE;

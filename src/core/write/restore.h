/* Making a version out of one that exists: as the newest of its dataset, or in another. */
#pragma once

#include "core/write/publish.h"

/* A version on its way, which may have come from another host. */
struct promotion {
	const char *dataset; /* where it comes from */
	const char *name;
	const json_t *description; /* with its "message" and "meta"; may be NULL */
	struct content *content;
};

/* Publishes it under a new name. */
struct error *promote_restore(struct dataset *dataset, const struct promotion *from,
			      const struct publish_options *options, struct publish_result *out)
	MUST_USE;
/* Publishes it under its own name. If the same is there already, the result is `unchanged`. */
struct error *promote_copy(struct dataset *target, const struct promotion *from,
			   const struct publish_options *options, struct publish_result *out)
	MUST_USE;

/* Giving a mirror its source's tags, with their logs. */
#pragma once

#include "core/mirror/mirror.h"

/*
 * `state` stands for the tags of both as they were when they last agreed, and spares reading them
 * if they still are. It may be NULL. `out` gets the new one, or NULL if some tag could not be set.
 */
struct error *mirror_tags(struct dataset *target, const struct mirror_source *source,
			  const char *state, char **out) MUST_USE;

/* Giving a mirror its source's tags, with their logs. */
#pragma once

#include "core/mirror/mirror.h"

/* Starts with the first five set. */
struct tag_copying {
	struct dataset *target;
	const struct mirror_source *source;
	const char *surveyed; /* the hash of the source's tags, from its survey */
	/* ERR_STOP, with the reason, unless the target has the source's version of that name. */
	struct error *(*check_version)(void *arg, const char *name);
	void *arg;
	json_t *theirs; /* as mirror_read_tags() gives them, once they are read */
};

/*
 * Sets the tags that name any of these sorted versions. A version gets its tags before the next is
 * copied, so that no prune of the mirror finds it unprotected. What fails is left to mirror_tags().
 */
struct error *mirror_tags_on(struct tag_copying *copying, const struct strlist *versions) MUST_USE;
/*
 * All of them, and the logs. `state` stands for the tags of both as they were after the last time,
 * and spares reading them if they still are. It may be NULL. `out` gets the new one, unless a tag
 * is left behind. `left` gets a warning for each such tag.
 */
struct error *mirror_tags(struct tag_copying *copying, const char *state, char **out,
			  struct strlist *left) MUST_USE;
/* Were the source's tags, when they were read, no longer those of the survey? */
bool mirror_tags_have_changed(const struct tag_copying *copying);

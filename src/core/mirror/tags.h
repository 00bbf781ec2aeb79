/* Giving a mirror its source's tags, with their logs. */
#pragma once

#include "core/mirror/mirror.h"

/* The caller sets the fields up to `state`, and zeroes the others. */
struct tag_copying {
	struct dataset *target;
	const struct mirror_source *source;
	const char *listed; /* the hash of the source's tags, from its overview */
	/* ERR_STOP, with the reason, unless the target has the source's version of that name. */
	struct error *(*check_version)(void *arg, const char *name);
	void *arg;
	/* Both sides' hashes after the last run, or NULL. While they hold, no tag is read. */
	char *state;

	bool has_looked;
	struct source_tags theirs; /* zeroed unless they have been read */
};

void tag_copying_release(struct tag_copying *copying);

/*
 * Sets the tags that name any of these sorted versions, so that a prune of the mirror never finds a
 * newly copied version unprotected. A tag that fails is left to mirror_tags().
 */
struct error *mirror_tags_on(struct tag_copying *copying, const struct strlist *versions) MUST_USE;
/*
 * Copies all tags and their logs. `out` gets the new state, unless a tag is left behind. `left`
 * gets a warning for each such tag.
 */
struct error *mirror_tags(struct tag_copying *copying, char **out, struct strlist *left) MUST_USE;
/* Were the source's tags, when they were read, no longer those of the overview? */
bool mirror_tags_have_changed(const struct tag_copying *copying);

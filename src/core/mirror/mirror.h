/*
 * Giving a dataset all that another has. It deletes nothing. A ledger in the mirror lists the
 * source's versions that it has had, so that what its own prunes remove does not come back.
 */
#pragma once

#include "core/write/publish.h"

/* `original` is as restore_describe() gives it. */
typedef struct error *mirror_take_fn(void *mirror, const json_t *original, struct content *content);

/* The source, which may be on another host. */
struct mirror_source {
	const json_t *survey; /* see survey.h */
	/* Opens a version or an archive, and hands it to `take`. */
	struct error *(*with_version)(void *arg, const char *name, mirror_take_fn *take,
				      void *mirror);
	/* As mirror_read_tags(). */
	struct error *(*read_tags)(void *arg, json_t *known, json_t **out);
	void *arg;
};

/*
 * Adds the names of what it has copied to `copied`, also if it fails. Of the options, it takes the
 * layout. Where the target has other data under a name, it does the rest and gives ERR_CONFLICT.
 */
struct error *mirror(struct dataset *target, const struct mirror_source *source,
		     const struct publish_options *options, struct strlist *copied) MUST_USE;

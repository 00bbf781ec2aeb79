/*
 * Giving a dataset all that another has. A version is known by its name and its content. A version
 * is left out only if the ledger proves that the mirror had that very version and has pruned it.
 */
#pragma once

#include "core/mirror/overview.h"
#include "core/write/restore.h"

typedef struct error *mirror_take_fn(void *arg, const struct original *original,
				     struct content *content);

/* The source, which may be on another host. */
struct mirror_source {
	/* As overview_take(). */
	struct error *(*overview)(void *arg, const struct strlist *missed, struct overview *out);
	/* Opens a version or an archive, has mirror_check_closed() see it, and calls `take`. */
	struct error *(*with_version)(void *arg, const char *name, mirror_take_fn *take,
				      void *take_arg);
	/* As source_tags_read(). */
	struct error *(*read_tags)(void *arg, const struct strlist *known, struct source_tags *out);
	void *arg;
};

/*
 * Adds the names of the copied versions to `copied`, even on failure. `options` gives the layout. A
 * version that is damaged or in conflict does not stop the others, but its error is returned.
 */
struct error *mirror(struct dataset *target, const struct mirror_source *source,
		     const struct publish_options *options, struct strlist *copied) MUST_USE;

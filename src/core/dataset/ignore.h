/* What to leave out of a tree: patterns as in a .gitignore. The last that matches wins. */
#pragma once

#include <stdatomic.h>

#include "store/store.h"

#define IGNORE_FILE ".dsverignore"

/* Zeroed, it leaves nothing out. */
struct ignore {
	struct ignore_rule *items;
	size_t count, capacity;
	/* Paths come directory by directory, so the verdict on the last one is kept. */
	struct buffer last_dir;
	bool last_dir_is_out;
};

/* Adds the lines of the directory's IGNORE_FILE, if it has one. */
struct error *ignore_read(struct ignore *ignore, struct store *dir) MUST_USE;
/* Adds the lines of such a file. */
struct error *ignore_parse(struct ignore *ignore, struct span text) MUST_USE;
/*
 * Adds what was given to --exclude, where "!" and "#" are letters like any other. `matched` is
 * NULL, or has a flag for each pattern, which is set once that pattern matches a path.
 */
void ignore_add_excludes(struct ignore *ignore, const struct strlist *excludes,
			 atomic_bool *matched);
/* The same, but a pattern may start with the path to `dir`, as a shell completes it. */
void ignore_add_excludes_in(struct ignore *ignore, const struct strlist *excludes,
			    struct store *dir, atomic_bool *matched);
/* Is this path left out, or a directory above it? Not thread-safe. */
bool ignore_leaves_out(struct ignore *ignore, const char *path, bool is_dir);
void ignore_release(struct ignore *ignore);

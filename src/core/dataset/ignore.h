/*
 * What to leave out of a tree: patterns as in git's ignore files. A directory's patterns are about
 * what lies below it. If several match, the last pattern of the deepest directory wins.
 */
#pragma once

#include <stdatomic.h>

#include "base/index.h"
#include "store/store.h"

#define IGNORE_FILE STORE_LEADING_NAME

struct ignore_dirs {
	struct ignore_dir **items;
	size_t count, capacity;
};

/* Zeroed, it leaves nothing out. */
struct ignore {
	struct ignore_dirs above; /* the directories around the tree, the nearest first */
	struct ignore_dirs within;
	struct index by_path; /* into `within` */

	/* Paths come directory by directory, so what is known of the last directory is kept. */
	bool has_last_dir, last_dir_is_out;
	struct buffer last_dir;
	struct ignore_dirs in_force; /* borrowed; the deepest last */
	struct buffer long_path;     /* room for a path as a directory above sees it */
};

/* For a local tree in a git work tree: adds the ignore files above, up to the work tree's top. */
struct error *ignore_read_above(struct ignore *ignore, const char *tree) MUST_USE;
/* Adds the ignore files of the tree's directories on the way to `path`. */
struct error *ignore_read_towards(struct ignore *ignore, struct store *tree, const char *path)
	MUST_USE;

/* A file that a listing has shown. */
struct ignore_file {
	const char *path; /* in the tree */
	struct store *store;
	const char *key;
	const struct store_info *info;
};

bool ignore_is_file(const char *path);
/* Adds an ignore file, unless it has been added, or its directory is left out. */
struct error *ignore_add_file(struct ignore *ignore, struct ignore_file file) MUST_USE;
/* Adds lines, as if from the ignore file at the top. */
struct error *ignore_parse(struct ignore *ignore, struct span text) MUST_USE;
/*
 * Adds what was given to --exclude, where "!" and "#" are letters like any other. `matched` is
 * NULL, or has a flag for each pattern, which is set once that pattern matches a path.
 */
void ignore_add_excludes(struct ignore *ignore, const struct strlist *excludes,
			 atomic_bool *matched);
/* As ignore_add_excludes(), but a pattern may also be a path from the current folder into `dir`. */
void ignore_add_excludes_in(struct ignore *ignore, const struct strlist *excludes,
			    struct store *dir, atomic_bool *matched);
/* Is this path left out, or a directory above it in the tree? Not thread-safe. */
bool ignore_leaves_out(struct ignore *ignore, const char *path, bool is_dir);
void ignore_release(struct ignore *ignore);

/*
 * A lock file names a version for each of some folders beside it. The format is a subset of TOML,
 * with a table for each pin, and dsver-pin(1) has the fields. The file may come from a stranger.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/str.h"
#include "core/content/selection.h"

#define DEFAULT_LOCKFILE "dsver.lock"

struct pin {
	char *dest;		/* tidy, and below the lock file's directory */
	char *dataset;		/* a URL, or a path that may be relative to the lock file */
	char *selector, *as_of; /* what was asked for */
	char *version, *digest;
	bool or_older, no_keep;
	char *comments;		    /* the user's, as whole lines; or NULL */
	struct selection selection; /* the pinned part, which is all that the digest covers */
};

void pin_release(struct pin *pin);
/* Do both pins name the same data in the same place, whatever was asked for? */
bool pin_names_same(const struct pin *one, const struct pin *other);
/* The fields under the names that they have in the file, and "dest". */
json_t *pin_to_json(const struct pin *pin);
/* Fails if a field is missing or is not valid. */
struct error *pin_from_json(const json_t *fields, struct pin *out) MUST_USE;

struct lockfile {
	char *path;
	char *dir;	   /* absolute, and with no symbolic link in it */
	struct pin *items; /* sorted by dest; no dest lies in another */
	size_t count, capacity;
	struct buffer first_comments, last_comments;
};

/* The top of the git work tree that an absolute directory lies in, or NULL. */
char *lockfile_work_tree(const char *dir);
/* The directory that may have come along with the lock file: its work tree, or else its own. */
char *lockfile_repository(const struct lockfile *lock);

/* Only sets `path` and `dir`. NULL stands for the nearest DEFAULT_LOCKFILE, or a new file here. */
struct error *lockfile_locate(const char *path, struct lockfile *out) MUST_USE;
/* Follows lockfile_locate(). A missing file is ERR_NOT_FOUND. */
struct error *lockfile_read(struct lockfile *lock) MUST_USE;
/* Locates and reads a lock file that has to exist. */
struct error *lockfile_open(const char *path, struct lockfile *out) MUST_USE;
struct error *lockfile_parse(struct lockfile *lock, const struct buffer *text) MUST_USE;
/* Writes the file whole or not at all, and leaves a file that says the same already. */
struct error *lockfile_write(const struct lockfile *lock) MUST_USE;
void lockfile_release(struct lockfile *lock);

struct pin *lockfile_find(const struct lockfile *lock, const char *dest);
/* Takes the pin, and replaces any pin of that DEST. ERR_CONFLICT if a DEST would lie in another. */
struct error *lockfile_put(struct lockfile *lock, struct pin *pin) MUST_USE;
void lockfile_drop(struct lockfile *lock, struct pin *pin);

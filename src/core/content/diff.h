/* Comparing two payloads: by their lists where those tell, and otherwise by reading. */
#pragma once

#include "core/content/content.h"
#include "core/dataset/filelist.h"

enum change {
	CHANGE_ADDED,
	CHANGE_MODIFIED,
	CHANGE_MODE,
	CHANGE_REMOVED
};

/* Do two entries at one path differ, as far as their hashes are known? If so, says how. */
bool file_change(const struct file *old, const struct file *new, enum change *out);

typedef void diff_fn(enum change change, const struct file *file, void *arg);
/* A visitor that counts the differences in a size_t. */
diff_fn diff_count;

/* Visits the differences in order of path. Both sides must be listed. A stream may get used up. */
struct error *diff(struct content *old, struct content *new, diff_fn *visit, void *arg) MUST_USE;

/* Visits each entry, as added or as removed. */
void diff_with_nothing(const struct filelist *files, enum change change, diff_fn *visit, void *arg);

/* A digest is one hash for all the paths and bytes of a payload, in any store and layout. */
#define DIGEST_PREFIX "sha256:"
#define DIGEST_SIZE (sizeof(DIGEST_PREFIX) + 64)

/* Each file needs a hash. Modes and empty directories do not count, as some stores lose them. */
void digest_of(const struct filelist *files, char out[DIGEST_SIZE]);
/* ERR_DAMAGED if `expected` is neither NULL nor the files' digest. `what` is for the message. */
struct error *digest_check(const struct filelist *files, const char *expected, const char *what)
	MUST_USE;

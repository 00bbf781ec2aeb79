/* The hashes that a folder's files had when they were last read, so that they need not be again. */
#pragma once

#include "core/dataset/filelist.h"

/* Zeroed, it knows none. */
struct known_hashes {
	struct known_hash *items;
	size_t count, capacity;
};

void known_hashes_read(const char *folder, struct known_hashes *out);
/* Gives the file its hash if its signature is still the same. `name` is within the folder. */
bool known_hashes_recall(const struct known_hashes *known, const char *name, struct file *file);
void known_hashes_release(struct known_hashes *known);

/* Files whose hashes are to be remembered, as far as they are hashed and settled. */
struct hashed_files {
	const struct filelist *files;
	const char *prefix; /* with which all their paths start */
	/* Optional: takes the place of each file's own signature, and is 0 for one that is not
	 * settled. */
	const uint64_t *signatures;
};

/* `staged` is as in struct note_name. */
void known_hashes_add(const char *folder, const char *staged, struct hashed_files new);
void known_hashes_forget(const char *folder);

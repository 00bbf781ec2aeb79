/* What the user's cache remembers of the folders that a lock file has filled. */
#pragma once

#include "core/pin/lockfile.h"

/* `folder` is the pin's DEST with no link in it. */
void pulled_remember(const struct lockfile *lock, const struct pin *pin, const char *folder);

struct pulled_by {
	char *lock_path, *dest;
};

/* Returns whether the folder was ever pulled. The lock file may have changed since. */
bool pulled_find(const char *folder, struct pulled_by *out);
void pulled_by_release(struct pulled_by *by);

/* Warns of each folder that has lost its pin since the last call that `remembers`. */
void pulled_mention_unpinned(const struct lockfile *lock, bool remembers);

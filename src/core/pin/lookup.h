/* From a folder to its pin, and to its dataset. */
#pragma once

#include "core/pin/places.h"

struct lookup {
	struct lockfile lock;
	struct pin *pin; /* in `lock`; NULL if the folder has none */
	char *folder;	 /* with no link in it */
	/* Why the lock file that last pulled the folder cannot be used now; or NULL. */
	struct error *trouble;
};

/* Notes in the user's cache which lock file has pulled `folder`, a DEST with no link in it. */
void lookup_remember(const struct lockfile *lock, const struct pin *pin, const char *folder);
/* Finds the nearest lock file that pins the folder. A lock file that cannot be used is skipped. */
void lookup_pin(const char *typed, struct lookup *out);
void lookup_release(struct lookup *lookup);

/*
 * The dataset that a save of the folder goes to: the pin's, or else the dataset that this user has
 * loaded the folder from. ERR_NOT_FOUND if there is neither.
 */
struct error *lookup_home(const struct lookup *lookup, struct dataset **out) MUST_USE;

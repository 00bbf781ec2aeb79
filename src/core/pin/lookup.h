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
/* Takes the nearest lock file that pins it. Any that cannot be used is passed over. */
void lookup_pin(const char *typed, struct lookup *out);
void lookup_release(struct lookup *lookup);

/*
 * The dataset that a save of the folder goes to: its pin's, or else the one that this user has
 * loaded it from. ERR_NOT_FOUND if there is neither.
 */
struct error *lookup_home(const struct lookup *lookup, struct dataset **out) MUST_USE;

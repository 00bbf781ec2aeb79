/*
 * Making pins. Each pin_ function with a `set` changes a lock file in memory, and adds to `set` the
 * DESTs that it has pinned.
 */
#pragma once

#include "core/pin/places.h"
#include "core/read/resolve.h"

#define KEEP_TAG_PREFIX "pin-"

struct pin_request {
	const char *location; /* as it was typed */
	const char *dest;     /* as it was typed, or NULL */
	struct selector selector;
	bool recursive, no_keep;
	struct selection selection;
};

/* With no selector, a DEST that was loaded from the dataset is pinned to the version it holds. */
struct error *pin_datasets(struct lockfile *lock, const struct pin_request *request,
			   struct strlist *set) MUST_USE;
/* Resolves the selectors again. `location`, which may be NULL, is as for places_choose(). */
struct error *pin_again(struct lockfile *lock, const struct pin_request *request,
			struct strlist *set) MUST_USE;
/* Takes the pins that a version has recorded as its inputs. */
struct error *pin_inputs_of(struct lockfile *lock, const struct pin_request *request,
			    struct strlist *set) MUST_USE;

/*
 * Moves the pin of a folder that has just been saved as `version`, and writes the lock file. Does
 * nothing if the lock file has meanwhile lost the pin, or names another dataset for it.
 */
struct error *pin_follow_save(const char *lock_path, const char *dest,
			      const struct dataset *dataset, const char *version) MUST_USE;
/* Does `pin --update` move the pin to whichever version is the newest? */
bool pin_follows_latest(const struct pin *pin);

/*
 * Adds a lock file's pins to an array, in the form in which a version records them. ERR_CONFLICT
 * if a folder is there, and is not as pinned.
 */
struct error *pin_read_inputs(const char *lock_path, json_t *inputs) MUST_USE;

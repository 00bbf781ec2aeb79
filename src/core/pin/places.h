/* Between the paths in a lock file, which are relative to it, and those that the user types. */
#pragma once

#include "core/dataset/dataset.h"
#include "core/pin/lockfile.h"

/* A path that leads below the lock file's directory from here; any other is taken as from there. */
struct error *places_name_dest(const struct lockfile *lock, const char *typed, char **out) MUST_USE;
/* How a lock file names the dataset at `key` below what was typed. It holds no secret. */
char *places_name_dataset(const struct lockfile *lock, const char *typed, const char *key,
			  const struct dataset *dataset);

/* Absolute. Fails if a link leads out of the lock file's directory, or into a repository's own. */
struct error *places_find_dest(const struct lockfile *lock, const char *dest, char **out) MUST_USE;
/* A dataset in the lock file's repository is refused if a link leads out of that repository. */
struct error *places_open_dataset(const struct lockfile *lock, const struct pin *pin,
				  struct dataset **out) MUST_USE;
/* The same check for a new pin, of only what that reads and writes: one version, and the records.
 */
struct error *places_check_version(const struct lockfile *lock, const struct pin *pin,
				   struct dataset *dataset, const char *version) MUST_USE;
/* What a baseline calls the pin's dataset. Looks at nothing in it. */
struct error *places_identify(const struct lockfile *lock, const struct pin *pin, char **out)
	MUST_USE;

bool places_has_dataset(const struct lockfile *lock, const struct pin *pin,
			const struct store *store);

/* The pins that the user means by a DEST, a directory above some, or a dataset. NULL means all. */
struct chosen_pins {
	struct pin **items;
	size_t count, capacity;
};

struct error *places_choose(const struct lockfile *lock, const char *typed, struct chosen_pins *out)
	MUST_USE;
void chosen_pins_release(struct chosen_pins *chosen);

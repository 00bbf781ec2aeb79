/* Translating between the paths in a lock file, which are relative to it, and typed paths. */
#pragma once

#include "core/dataset/dataset.h"
#include "core/pin/lockfile.h"

/*
 * Makes a typed path relative to the lock file's directory. A path that does not lead below that
 * directory from the current one is taken as relative to the lock file already.
 */
struct error *places_name_dest(const struct lockfile *lock, const char *typed, char **out) MUST_USE;
/* How a lock file names the dataset at `key` below what was typed. The name holds no secret. */
char *places_name_dataset(const struct lockfile *lock, const char *typed, const char *key,
			  const struct dataset *dataset);

/* Gives an absolute path. Fails if a link leads out of the lock file's directory, or into .git. */
struct error *places_find_dest(const struct lockfile *lock, const char *dest, char **out) MUST_USE;
/* A dataset in the lock file's repository is refused if a link leads out of that repository. */
struct error *places_open_dataset(const struct lockfile *lock, const struct pin *pin,
				  struct dataset **out) MUST_USE;
/* Checks links as places_open_dataset() does, but only in one version and in the records. */
struct error *places_check_version(const struct lockfile *lock, const struct pin *pin,
				   struct dataset *dataset, const char *version) MUST_USE;
/* Gives the id by which a baseline knows the pin's dataset. Reads nothing of the dataset. */
struct error *places_identify(const struct lockfile *lock, const struct pin *pin, char **out)
	MUST_USE;

bool places_has_dataset(const struct lockfile *lock, const struct pin *pin,
			const struct store *store);

/* The pins that the user means by a DEST, a directory above DESTs, or a dataset; all for NULL. */
struct chosen_pins {
	struct pin **items;
	size_t count, capacity;
};

struct error *places_choose(const struct lockfile *lock, const char *typed, struct chosen_pins *out)
	MUST_USE;
void chosen_pins_release(struct chosen_pins *chosen);

/* The way from a folder to its pin, and to its dataset. */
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

/* Bringing the folders of a lock file to their pins, and comparing folders with their pins. */
#pragma once

#include "core/content/diff.h"
#include "core/local/status.h"
#include "core/local/update.h"
#include "core/pin/places.h"

struct pull_options {
	bool force, reads_all, dry_run;
};

struct pulled {
	bool done;
	struct update_result result;
	/* What a dry run would change. */
	struct foreseen {
		enum change change;
		char *path;
		bool is_dir;
	} * items;
	size_t count, capacity;
};

void pulled_release(struct pulled *pulled);

/* `out` has a slot for each pin. A pin that fails does not stop the others. No store is changed. */
struct error *pull(const struct lockfile *lock, const struct chosen_pins *pins,
		   struct pull_options options, struct pulled out[]) MUST_USE;

/* The files that a pin names. */
struct pinned_files {
	struct dataset *dataset;
	struct version version;
	struct content *content;
};

/* ERR_DAMAGED if the digest of the files is not the pin's. */
struct error *pinned_files_open(const struct lockfile *lock, const struct pin *pin,
				struct pinned_files *out) MUST_USE;
void pinned_files_release(struct pinned_files *files);

/* Sets `status.place` itself. If the folder holds the pinned version, no store is asked. */
struct error *pull_status(const struct lockfile *lock, const struct pin *pin, struct status status)
	MUST_USE;

/* Bringing the folders of a lock file to their pins, and comparing them with those. */
#pragma once

#include "core/content/diff.h"
#include "core/local/status.h"
#include "core/local/update.h"
#include "core/pin/places.h"

struct pull_options {
	bool force, reads_all;
};

struct pulled {
	bool done;
	struct update_result result;
};

/* `out` has a place for each pin. One that fails does not stop the others. No store is changed. */
struct error *pull(const struct lockfile *lock, const struct chosen_pins *pins,
		   struct pull_options options, struct pulled out[]) MUST_USE;

/* Of `status`, this fills in the place. If that holds the pinned version, no store is asked. */
struct error *pull_status(const struct lockfile *lock, const struct pin *pin, struct status status)
	MUST_USE;

/* Trying what dsver relies on in a user's own store, and saying what follows where it fails. */
#pragma once

#include "base/error.h"

enum health {
	HEALTH_FACT,
	HEALTH_OK,
	HEALTH_SKIPPED,
	HEALTH_WARNING,
	HEALTH_FAILED
};

struct diagnosis {
	const char *check;
	enum health health;
	const char *detail; /* what was found, or NULL */
	const char *advice; /* what will not work and what to do, or NULL */
};

typedef void diagnosis_fn(struct diagnosis diagnosis, void *arg);

/* Runs every check that can still be tried. The error has the kind of the first failure. */
struct error *doctor(const char *location, bool read_only, diagnosis_fn *tell, void *arg) MUST_USE;

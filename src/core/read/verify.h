/* Checking a version's stored files against its manifest. */
#pragma once

#include "core/version/version.h"

enum finding_kind {
	FINDING_CHANGED,
	FINDING_MISSING,
	FINDING_EXTRA
};

const char *finding_name(enum finding_kind kind);

struct finding {
	enum finding_kind kind;
	char *key; /* below the dataset */
};

struct verdict {
	struct finding *items; /* sorted by key */
	size_t count, capacity;
	struct totals checked; /* its `unhashed` files have no checksum to be held to */
};

/* Reads every byte. Damage that is found is no error, unless it leaves an archive unreadable. */
struct error *verify_version(struct dataset *dataset, struct version *version, struct verdict *out)
	MUST_USE;
/* Only lists: finds missing and extra files, and those of the wrong size. */
struct error *verify_listing(struct dataset *dataset, struct version *version, struct verdict *out)
	MUST_USE;
void verdict_release(struct verdict *verdict);

/*
 * Are the version's files at the paths in `compared` still as its manifest says? Goes by stamps
 * where reading is dear. Gives a hash to those that had none.
 */
struct error *verify_compared(struct dataset *dataset, struct version *version,
			      const struct filelist *compared, bool *intact) MUST_USE;

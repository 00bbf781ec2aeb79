/* Checking a version's stored files against its manifest. */
#pragma once

#include "core/dataset/inventory.h"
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

/* What is known of a dataset's objects, so that each is read once however many versions name it. */
struct known_objects {
	struct inventory inventory;
	bool listed;
};

void known_objects_release(struct known_objects *known);

/*
 * Reads every byte that is not `known`, which may be NULL. Damage that is found is no error, unless
 * it leaves an archive or the list of files unreadable.
 */
struct error *verify_version(struct dataset *dataset, struct version *version,
			     struct known_objects *known, struct verdict *out) MUST_USE;
/* Only lists: finds missing and extra files, and those of the wrong size. */
struct error *verify_listing(struct dataset *dataset, struct version *version, struct verdict *out)
	MUST_USE;
void verdict_release(struct verdict *verdict);

/*
 * Are the version's files at the paths in `compared` still as its manifest says? Goes by stamps
 * where reading is dear. Gives a hash to those that had none. The version has to be listed as far
 * as it matters.
 */
struct error *verify_compared(struct dataset *dataset, struct version *version,
			      const struct filelist *compared, bool *intact) MUST_USE;

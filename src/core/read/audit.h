/* Verifying one version or all of a dataset, and keeping count. */
#pragma once

#include "core/read/verify.h"
#include "core/version/version.h"

/* What a repair does in an audit's place. */
struct mender {
	/* As verify_version(), but mends what it can, and gives what is left. */
	struct error *(*check)(void *arg, struct version *, struct verdict *out);
	/* For a version that has lost its payload, or an archive that does not open. */
	struct error *(*revive)(void *arg, const char *name, bool archived, bool *done);
	void *arg;
};

struct audit {
	struct dataset *dataset;
	/* `problem` is one word, and `key` is below the dataset. */
	void (*report)(void *arg, const char *version, const char *problem, const char *key);
	void *arg;
	/* Optional: gives each foreign version a manifest, in place of checking the version. */
	struct error *(*enrol)(struct dataset *, struct version *);
	struct mender mender; /* optional */
	size_t enrolled, mended;

	size_t versions, damaged;
	size_t unlisted; /* of the damaged, those without a manifest that can be used */
	size_t foreign;	 /* versions with nothing to check them against */
	struct totals checked;
	const struct claims *claims; /* as at the start */
	struct known_objects *known; /* during audit_all() */
};

/* Adds every name that has a folder or an outcome, and sorts: a version may have lost either. */
struct error *audit_names(struct dataset *dataset, struct strlist *out) MUST_USE;
struct error *audit_version(struct audit *audit, struct version *version) MUST_USE;
/* Checks all versions and archives, newest first. An unreadable version counts as damaged. */
struct error *audit_all(struct audit *audit) MUST_USE;

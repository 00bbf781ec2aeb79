/* Verifying one version or all of a dataset, and keeping count. */
#pragma once

#include "core/read/verify.h"
#include "core/version/version.h"

struct audit {
	struct dataset *dataset;
	/* `problem` is one word, and `key` is below the dataset. */
	void (*report)(void *arg, const char *version, const char *problem, const char *key);
	void *arg;
	/* Optional: gives each foreign version a manifest, in place of checking the version. */
	struct error *(*enrol)(struct dataset *, struct version *);
	size_t enrolled;

	size_t versions, damaged;
	size_t foreign; /* versions with nothing to check them against */
	struct totals checked;
	const struct strlist *recorded; /* the ids of the records of damage, at the start */
	struct known_objects *known;	/* during audit_all() */
};

struct error *audit_version(struct audit *audit, struct version *version) MUST_USE;
/* Checks all versions and archives, newest first. An unreadable version counts as damaged. */
struct error *audit_all(struct audit *audit) MUST_USE;

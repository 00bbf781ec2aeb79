/* How a folder differs from its baseline, or from another version. Only the cache is written. */
#pragma once

#include "core/local/baseline.h"
#include "core/local/changes.h"
#include "core/local/destination.h"

struct status {
	/* Set `path`, `name`, `dataset_id` and `informant`; for a pin, `digest` and `selection`. */
	struct destination place;
	const struct strlist *excludes;
	bool reads_all; /* trust no hash that is known of the folder's files */
	diff_fn *visit;
	void *arg;
	struct unmatched *unmatched; /* of the excludes; or NULL */

	/* What status_find() has found. */
	char *folder; /* NULL if no baseline was found */
	struct baseline baseline;
};

/* Looks for a baseline where a load would have put the version, and failing that at ".". */
struct error *status_find(struct status *status) MUST_USE;

/* Needs no store, but works only if the baseline is listed. */
struct error *status_against_baseline(struct status *status) MUST_USE;
/* `content` has at least the part of the version that the folder is to hold. */
struct error *status_against(struct status *status, struct content *content, const char *version)
	MUST_USE;

/* Does the place hold exactly this content already? Any failure counts as no. */
bool status_is_same(const struct destination *place, struct content *content);

void status_release(struct status *status);

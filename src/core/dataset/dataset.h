/* A dataset: a store, the layout within it, and the protocol's two periods. */
#pragma once

#include "base/clock.h"
#include "store/store.h"

#define RECORDS_DIR ".dsver"
/* Beside a place that is being adopted, a folder that starts so holds its data. */
#define ADOPTION_PREFIX RECORDS_DIR "-adopt-"
#define MANIFESTS_DIR RECORDS_DIR "/_manifests"
#define CLAIMS_DIR RECORDS_DIR "/_claims"
#define WORK_DIR RECORDS_DIR "/_work"
#define JOBS_DIR RECORDS_DIR "/_jobs"
#define TAGS_DIR RECORDS_DIR "/_tags"
#define ARCHIVE_DIR RECORDS_DIR "/_archive"

struct dataset {
	struct store *store;
	const char *name; /* what each version's payload is called */
	const char *url;
	int64_t lease; /* a writer that is silent for this long may be fenced */
	int64_t grace; /* nothing is still under way after this long */

	/* What a probe has shown, once there was one. */
	bool probed, create_holds;
	int64_t clock_offset;
};

/* Sends no request. The dataset has its own reference to the store. */
struct error *dataset_at(struct store *store, struct dataset **out) MUST_USE;
struct error *dataset_open(const char *location, struct dataset **out) MUST_USE;
struct dataset *dataset_clone(const struct dataset *dataset);
void dataset_free(struct dataset *dataset);
DEFINE_DROP(dataset_drop, struct dataset, dataset_free)

char *dataset_payload_key(const struct dataset *dataset, const char *version);
char *dataset_outcome_key(const char *version);
/* Where a writer builds its payload, in a store that can rename it into place. */
char *dataset_work_key(const char *version, const char *token);

/* These two write and remove a small file the first time, so readers do not use them. */
struct error *dataset_store_time(struct dataset *dataset, int64_t *out) MUST_USE;
/* Fails with ERR_UNSUPPORTED, saying that `what` needs it, if the store ignores WRITE_CREATE. */
struct error *dataset_require_create(struct dataset *dataset, const char *what) MUST_USE;

/* Does this entry of a directory make that a dataset? */
bool dataset_is_shown_by(const char *name, const struct store_info *info);
enum place_kind {
	PLACE_VACANT,
	PLACE_DATASET,
	PLACE_CUSTOM_VERSIONS, /* only folders such as v1/NAME, which Kedro's custom versions are */
	PLACE_CUSTOM_AND_MORE,
	PLACE_OTHER,
};

/* Looks at the first entries of a directory. Gives one that is no part of a dataset, or NULL. */
struct error *dataset_classify(struct store *place, enum place_kind *out, char **other) MUST_USE;
/* For a place with no version in it: fails unless a dataset may be made there. */
struct error *dataset_check_vacant(struct dataset *dataset) MUST_USE;
/* ERR_NOT_FOUND if there is nothing in the place, or something other than a dataset. */
struct error *dataset_check_exists(struct dataset *dataset) MUST_USE;
/* How many directories, from the dataset's own upward, do not exist yet. */
struct error *dataset_count_missing(struct dataset *dataset, unsigned *out) MUST_USE;
/* Removes bookkeeping directories that are of no more use, and `made` levels that were missing. */
void dataset_tidy(struct dataset *dataset, unsigned made);

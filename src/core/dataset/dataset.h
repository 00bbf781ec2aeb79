/* A dataset: a store, the keys within it, and the protocol's two periods. */
#pragma once

#include <stdatomic.h>

#include "base/clock.h"
#include "store/store.h"

#define RECORDS_DIR ".dsver"
/* While a place is being adopted, its data lies beside it in a folder with this prefix. */
#define ADOPTION_PREFIX RECORDS_DIR "-adopt-"
#define MANIFESTS_DIR RECORDS_DIR "/_manifests"
#define OUTCOME_SUFFIX ".jsonl"
#define CLAIMS_DIR RECORDS_DIR "/_claims"
#define WORK_DIR RECORDS_DIR "/_work"
#define JOBS_DIR RECORDS_DIR "/_jobs"
#define TAGS_DIR RECORDS_DIR "/_tags"
#define TAG_LOG_DIR RECORDS_DIR "/_tag-log"
#define ARCHIVE_DIR RECORDS_DIR "/_archive"
#define ARCHIVE_SUFFIX ".tar.zst"
#define POINTER_SUFFIX ".json"
#define OBJECTS_DIR RECORDS_DIR "/_objects"
#define KEYS_DIR RECORDS_DIR "/_keys"
/* Every writer lists the claims, and so learns at no cost that the dataset is encrypted. */
#define ENCRYPTION_SIGN CLAIMS_DIR "/is-encrypted"
#define DELTA_LOG_DIR "_delta_log"
/* All that a payload holds if its bytes are in OBJECTS_DIR. */
#define MARKER "USE-DSVER-LOAD.gz"

/* Two clocks that are roughly right differ by less than this. */
#define CLOCK_SLACK (5 * MINUTE)

struct dataset {
	struct store *store;
	const char *name; /* what each version's payload is called */
	const char *url;
	int64_t lease;	 /* a writer that is silent for this long may be fenced */
	int64_t grace;	 /* nothing is still under way after this long */
	bool is_renamed; /* set by renamed_check(); no writer may pass over that damage */
	/* The stranger's repository that holds the dataset, or NULL. No record may lead outside. */
	char *bounds;
	/* Set by the listings that find versions, which show DELTA_LOG_DIR at no cost. */
	atomic_bool may_have_delta_log;
	atomic_bool has_warned_of_delta_log;
	/* The findings of trial.h, which are valid once `tried` is set. */
	bool tried, create_holds;
	int64_t clock_offset;
	struct keyring *keyring;    /* see keyring.h */
	struct series *series;	    /* see series.h; or NULL */
	struct object_cache *cache; /* borrowed, or NULL: see pool/cache.h */
	struct object_memo *memo;   /* borrowed, or NULL: see pool/objects.h */
};

/* Sends no request. The dataset has its own reference to the store. */
struct error *dataset_at(struct store *store, struct dataset **out) MUST_USE;
struct error *dataset_open(const char *location, struct dataset **out) MUST_USE;
struct dataset *dataset_clone(const struct dataset *dataset);
void dataset_free(struct dataset *dataset);
DEFINE_DROP(dataset_drop, struct dataset, dataset_free)

char *dataset_payload_key(const struct dataset *dataset, const char *version);
char *dataset_marker_key(const struct dataset *dataset, const char *version);
char *dataset_outcome_key(const char *version);
/* Where a writer builds its payload, in a store that can rename it into place. */
char *dataset_work_key(const char *version, const char *token);
/* Renames the payload from its work key into the version's folder. */
struct error *dataset_place_work(struct dataset *dataset, const char *name, const char *token)
	MUST_USE;

/* Looking upwards: is a place a part of some dataset? discover.c looks downwards. */
#include "core/dataset/discover.h"

#include "base/path.h"
#include "core/dataset/name.h"
#include "core/dataset/recognize.h"

/*
 * A path such as data/raw/data also looks like this, and may well be a dataset, or hold some. So
 * among other things it counts only for whoever is `replacing` it, which is the costlier mistake.
 */
static struct error *is_custom_version(struct store *level, const char *payload_key, bool is_dir,
				       bool replacing, bool *out)
{
	SCOPED(store_drop) struct store *payload = store_child(level, payload_key);
	SCOPED(str_drop) char *inner = NULL;
	enum place_kind kind, payload_kind;
	TRY(dataset_classify(level, &kind));
	TRY(dataset_classify(payload, &payload_kind));
	/* An empty directory is no version: it may be a dataset that a prune has emptied. */
	bool custom =
		(kind == PLACE_CUSTOM_VERSIONS || (replacing && kind == PLACE_CUSTOM_AND_MORE)) &&
		!(is_dir && payload_kind == PLACE_VACANT);
	if (custom)
		TRY(discover_within(payload, &inner));
	*out = kind == PLACE_DATASET ? payload_kind != PLACE_DATASET : custom && !inner;
	return NULL;
}

/* The way down from a dataset leads through its records, or through a folder with a payload. */
static bool leads_into(struct store *level, const char *below, bool replacing)
{
	SCOPED(str_drop) char *folder = str_slice(below, strcspn(below, "/"));
	SCOPED(str_drop) char *payload = path_join(folder, store_name(level));
	bool is_time = name_time(folder) != TIME_NONE, is_version = is_time;
	bool replaces_payload = replacing && path_below(payload, below);
	if (str_equal(folder, RECORDS_DIR))
		return true;
	if (!*store_name(level) ||
	    (!is_time && (*folder == '.' || !(replaces_payload || path_below(below, payload)))))
		return false;
	struct store_info info;
	SCOPED(error_drop) struct error *err = store_find(level, payload, &info);
	if (!err && !is_time)
		err = is_custom_version(level, payload, info.kind == STORE_DIR, replaces_payload,
					&is_version);
	return !err && is_version;
}

static char *search_above(struct store *place, bool replacing)
{
	SCOPED(store_drop) struct store *level = store_child(place, "");
	for (store_climb(&level); level; store_climb(&level)) {
		const char *below = store_url(place) + strlen(store_url(level));
		if (leads_into(level, below + (*below == '/'), replacing))
			return str_copy(store_url(level));
	}
	return NULL;
}

char *discover_around(struct store *place, bool replacing)
{
	SCOPED(store_drop) struct store *resolved = store_resolved(place);
	char *dataset = search_above(place, replacing);
	if (dataset || str_equal(store_url(resolved), store_url(place)))
		return dataset;
	return search_above(resolved, replacing);
}

struct error *discover_check_outside(struct store *place)
{
	SCOPED(str_drop) char *dataset = discover_around(place, false);
	if (!dataset)
		return NULL;
	return error_hint(error_new(ERR_CONFLICT,
				    "cannot write to %s: %s is a dataset, and that is a part of it",
				    store_url(place), dataset),
			  "a version never changes; choose a place outside the dataset");
}

static bool is_dataset(struct store *place)
{
	bool found = false;
	error_free(dataset_is_at(place, "", &found));
	return found;
}

struct error *discover_check_no_partition(struct store *place)
{
	SCOPED(store_drop) struct store *level = store_child(place, "");
	while (level) {
		bool is_partition = strchr(store_name(level), '=');
		store_climb(&level);
		if (!level || !is_partition || !is_dataset(level) || is_dataset(place))
			continue;
		const char *below = store_url(place) + strlen(store_url(level));
		return error_hint(error_new(ERR_USAGE,
					    "%s would be a new dataset within the dataset %s",
					    store_url(place), store_url(level)),
				  "to add to that one, name it as DATASET, with --append --to %s",
				  below + (*below == '/'));
	}
	return NULL;
}

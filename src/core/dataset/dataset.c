#include "core/dataset/dataset.h"

#include "base/path.h"
#include "base/timestamp.h"
#include "core/dataset/keyring.h"

#define DEFAULT_LEASE MINUTE
#define DEFAULT_GRACE (7 * DAY)

static struct error *period_from_env(const char *variable, int64_t *period)
{
	const char *text = str_env(variable);
	if (text && !duration_parse(text, period))
		return error_new(ERR_USAGE, "%s is '%s', not a duration such as 90s or 7d",
				 variable, text);
	return NULL;
}

/* Kedro's globs look into .dsver too, so nothing in there may have the dataset's name. */
static bool is_reserved(const char *name)
{
	static const char *const reserved[] = { RECORDS_DIR, "_manifests", "_claims",  "_work",
						"_jobs",     "_tags",	   "_archive", "_job",
						"_sealed",   "_alive",	   "_tasks",   "_files" };
	for (size_t i = 0; i < COUNT_OF(reserved); i++)
		if (str_equal(name, reserved[i]))
			return true;
	return false;
}

static struct error *check_location(const struct store *store)
{
	const char *url = store_url(store);
	if (!*store_name(store))
		return error_hint(
			error_new(ERR_USAGE, "%s cannot be a dataset: it has no name", url),
			"add one, as in %sdata.csv", url);
	if (strstr(url, "/" JOBS_DIR "/"))
		return error_hint(error_new(ERR_USAGE, "%s is a job, not a dataset", url),
				  "a job takes 'save JOB SOURCE --task T', 'commit' and 'abort'");
	if (is_reserved(store_name(store)) || strstr(url, "/" RECORDS_DIR "/"))
		return error_new(ERR_USAGE, "%s cannot be a dataset: dsver uses that name itself",
				 url);
	if (!str_is_utf8(url))
		return error_new(ERR_USAGE, "%s cannot be a dataset: its path is not UTF-8", url);
	return NULL;
}

struct error *dataset_at(struct store *store, struct dataset **out)
{
	TRY(check_location(store));
	SCOPED(dataset_drop) struct dataset *dataset = NEW(struct dataset);
	dataset->store = store_child(store, "");
	dataset->name = store_name(dataset->store);
	dataset->url = store_url(dataset->store);
	dataset->keyring = keyring_new();
	dataset->lease = DEFAULT_LEASE;
	dataset->grace = DEFAULT_GRACE;
	TRY(period_from_env("DSVER_LEASE", &dataset->lease));
	TRY(period_from_env("DSVER_GRACE", &dataset->grace));
	if (!dataset->lease)
		return error_new(ERR_USAGE, "DSVER_LEASE cannot be 0");
	/* A writer may be at work for its whole lease, so the grace period caps the lease. */
	dataset->lease = LESSER(dataset->lease, GREATER(dataset->grace, SECOND));
	*out = TAKE(dataset);
	return NULL;
}

struct error *dataset_open(const char *location, struct dataset **out)
{
	SCOPED(store_drop) struct store *store = NULL;
	TRY(store_connect(location, &store));
	return dataset_at(store, out);
}

struct dataset *dataset_clone(const struct dataset *dataset)
{
	struct dataset *clone = NEW(struct dataset);
	*clone = *dataset;
	clone->store = store_child(dataset->store, "");
	clone->name = store_name(clone->store);
	clone->url = store_url(clone->store);
	clone->keyring = keyring_share(dataset->keyring);
	clone->bounds = str_copy(dataset->bounds);
	return clone;
}

void dataset_free(struct dataset *dataset)
{
	store_free(dataset->store);
	keyring_free(dataset->keyring);
	free(dataset->bounds);
	free(dataset);
}

char *dataset_payload_key(const struct dataset *dataset, const char *version)
{
	return path_join(version, dataset->name);
}

char *dataset_marker_key(const struct dataset *dataset, const char *version)
{
	return str_format("%s/%s/" MARKER, version, dataset->name);
}

char *dataset_outcome_key(const char *version)
{
	return str_format(MANIFESTS_DIR "/%s" OUTCOME_SUFFIX, version);
}

char *dataset_work_key(const char *version, const char *token)
{
	return str_format(WORK_DIR "/%s.%s", version, token);
}

struct error *dataset_place_work(struct dataset *dataset, const char *name, const char *token)
{
	SCOPED(str_drop) char *work = dataset_work_key(name, token);
	SCOPED(str_drop) char *payload = dataset_payload_key(dataset, name);
	TRY(store_make_dir(dataset->store, name, true));
	return store_rename(dataset->store, work, payload);
}

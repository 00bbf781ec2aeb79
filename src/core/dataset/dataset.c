#include "core/dataset/dataset.h"

#include <strings.h>

#include "base/path.h"
#include "base/timestamp.h"
#include "core/dataset/name.h"
#include "core/dataset/side_file.h"

#define DEFAULT_LEASE MINUTE
#define DEFAULT_GRACE (7 * DAY)
/* A place that holds a few custom-named versions shows one among its first entries. */
#define ENTRIES_TO_TRY 20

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
	dataset->lease = DEFAULT_LEASE;
	dataset->grace = DEFAULT_GRACE;
	TRY(period_from_env("DSVER_LEASE", &dataset->lease));
	TRY(period_from_env("DSVER_GRACE", &dataset->grace));
	if (!dataset->lease)
		return error_new(ERR_USAGE, "DSVER_LEASE cannot be 0");
	/* Whoever has not yet lost the lease may still be at work. */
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
	return clone;
}

void dataset_free(struct dataset *dataset)
{
	store_free(dataset->store);
	free(dataset);
}

char *dataset_payload_key(const struct dataset *dataset, const char *version)
{
	return path_join(version, dataset->name);
}

char *dataset_outcome_key(const char *version)
{
	return str_format(MANIFESTS_DIR "/%s.jsonl", version);
}

char *dataset_work_key(const char *version, const char *token)
{
	return str_format(WORK_DIR "/%s.%s", version, token);
}

static struct error *probe_with(struct dataset *dataset, const char *key)
{
	struct store_info info;
	TRY(store_touch(dataset->store, key));
	TRY(store_stat(dataset->store, key, &info));
	dataset->clock_offset = info.modified - clock_elapsed();
	dataset->create_holds = true;
	if (store_traits(dataset->store)->doubtful_create) {
		struct error *err = store_put(dataset->store, key, "", 0, WRITE_CREATE);
		dataset->create_holds = error_catch(&err, ERR_CONFLICT);
		TRY(err);
	}
	dataset->probed = true;
	return NULL;
}

static struct error *probe(struct dataset *dataset)
{
	if (dataset->probed)
		return NULL;
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *key = str_format(RECORDS_DIR "/" STORE_TEMP_PREFIX "%s", token);
	struct error *err = error_recast(probe_with(dataset, key), ERR_NOT_FOUND, ERR_FAILED);
	return error_first(err, store_remove(dataset->store, key));
}

struct error *dataset_store_time(struct dataset *dataset, int64_t *out)
{
	TRY(probe(dataset));
	*out = clock_elapsed() + dataset->clock_offset;
	return NULL;
}

struct error *dataset_require_create(struct dataset *dataset, const char *what)
{
	if (!store_traits(dataset->store)->doubtful_create)
		return NULL;
	TRY(probe(dataset));
	if (dataset->create_holds)
		return NULL;
	return error_hint(error_new(ERR_UNSUPPORTED,
				    "%s cannot be safe on %s: its server ignores create-if-absent",
				    what, dataset->url),
			  "plain saves work there; for the rest, upgrade the server");
}

bool dataset_is_shown_by(const char *name, const struct store_info *info)
{
	return info->kind != STORE_FILE &&
	       (str_equal(name, RECORDS_DIR) || name_time(name) != TIME_NONE);
}

struct entries {
	bool ours;
	struct strlist names;
};

static void entries_release(struct entries *entries)
{
	strlist_release(&entries->names);
}

static struct error *note_entry(const char *name, const struct store_info *info, void *arg)
{
	struct entries *entries = arg;
	entries->ours = dataset_is_shown_by(name, info);
	/* Such as .gitkeep, and what a fresh file system has at its top. */
	bool harmless = *name == '.' || str_equal(name, "lost+found") ||
			side_file_kind(name, false, 0) == SIDE_RECEIPT;
	if (!harmless)
		strlist_add(&entries->names, name);
	return entries->ours || entries->names.count == ENTRIES_TO_TRY ? error_stop() : NULL;
}

static struct error *list_entries(struct store *place, const char *key, struct entries *out)
{
	TRY(store_list(place, key, &(struct store_query){ 0 }, note_entry, out));
	strlist_sort(&out->names);
	return NULL;
}

struct error *dataset_classify(struct store *place, enum place_kind *out, char **other)
{
	SCOPED(entries_release) struct entries entries = { 0 };
	TRY(list_entries(place, "", &entries));
	*out = entries.ours ? PLACE_DATASET : PLACE_VACANT;
	*other = NULL;
	if (entries.ours || !entries.names.count)
		return NULL;
	size_t payloads = 0;
	bool strangers = false;
	for (size_t i = 0; i < entries.names.count; i++) {
		const char *name = entries.names.items[i];
		SCOPED(entries_release) struct entries inside = { 0 };
		TRY(list_entries(place, name, &inside));
		/* A project's code lies in src/NAME, which looks just the same. */
		bool has_payload = !inside.ours && !str_equal(name, "src") &&
				   strlist_find(&inside.names, store_name(place)) >= 0;
		payloads += has_payload;
		if (has_payload && inside.names.count == 1)
			continue;
		bool is_folder = inside.names.count || inside.ours;
		if (is_folder ? !strangers : !*other && strncasecmp(name, "README", 6) != 0)
			str_replace(other, str_copy(name));
		strangers |= is_folder;
	}
	/* Among other folders, one such as raw/NAME may be chance. Two are not. */
	*out = payloads <= strangers ? PLACE_OTHER
	       : *other		     ? PLACE_CUSTOM_AND_MORE
				     : PLACE_CUSTOM_VERSIONS;
	if (*out == PLACE_OTHER && !*other)
		*other = str_copy(entries.names.items[0]);
	return NULL;
}

struct error *dataset_check_vacant(struct dataset *dataset)
{
	struct store_info info;
	struct error *err = store_stat(dataset->store, "", &info);
	if (!err && info.kind != STORE_DIR)
		return error_hint(error_new(ERR_FAILED, "%s is not a dataset: it is %s",
					    dataset->url,
					    info.problem ? info.problem : "a plain file"),
				  "check the order of the operands; to version this file in place, "
				  "use 'dsver adopt'");
	/* Leave to use a prefix need not cover the key of the same name. */
	TRY(error_ignore(error_ignore(err, ERR_NOT_FOUND), ERR_DENIED));
	SCOPED(str_drop) char *other = NULL;
	enum place_kind kind;
	TRY(dataset_classify(dataset->store, &kind, &other));
	if (!other)
		return NULL;
	return error_hint(error_new(ERR_FAILED,
				    "%s is not a dataset: it holds other things, like %s",
				    dataset->url, other),
			  "check the order of the operands; to version this directory in place, "
			  "use 'dsver adopt'");
}

struct error *dataset_check_exists(struct dataset *dataset)
{
	struct store_info info;
	struct error *err = store_find(dataset->store, "", &info);
	if (error_catch(&err, ERR_NOT_FOUND))
		return error_new(ERR_NOT_FOUND, "no such dataset: %s", dataset->url);
	TRY(err);
	err = dataset_check_vacant(dataset);
	const char *hint = name_time(dataset->name) != TIME_NONE
				   ? "it is a version: name its dataset, and add --version"
				   : "'dsver list-versions -r' finds the datasets below it";
	if (error_is(err, ERR_FAILED) && info.kind == STORE_DIR)
		str_replace(&err->hint, str_copy(hint));
	return error_recast(err, ERR_FAILED, ERR_NOT_FOUND);
}

static bool needs_tidying(const struct dataset *dataset)
{
	const struct store_traits *traits = store_traits(dataset->store);
	return traits->directories || traits->implied_directories;
}

struct error *dataset_count_missing(struct dataset *dataset, unsigned *out)
{
	*out = 0;
	if (!needs_tidying(dataset))
		return NULL;
	SCOPED(store_drop) struct store *level = store_child(dataset->store, "");
	for (; level; store_climb(&level), ++*out) {
		struct store_info info;
		struct error *err = store_stat(level, "", &info);
		if (!error_catch(&err, ERR_NOT_FOUND))
			return error_ignore(err, ERR_DENIED);
	}
	return NULL;
}

void dataset_tidy(struct dataset *dataset, unsigned made)
{
	static const char *const last_to_go[] = { CLAIMS_DIR, WORK_DIR, TAGS_DIR, ARCHIVE_DIR,
						  RECORDS_DIR };
	if (!needs_tidying(dataset))
		return;
	store_tidy(dataset->store, JOBS_DIR);
	store_tidy(dataset->store, MANIFESTS_DIR);
	struct store_info info;
	SCOPED(error_drop) struct error *err = store_stat(dataset->store, MANIFESTS_DIR, &info);
	if (!error_is(err, ERR_NOT_FOUND))
		return;
	for (size_t i = 0; i < COUNT_OF(last_to_go); i++)
		store_tidy(dataset->store, last_to_go[i]);
	SCOPED(store_drop) struct store *level = store_child(dataset->store, "");
	for (; level && made; store_climb(&level), made--)
		store_tidy(level, "");
}

#include "core/mirror/survey.h"

#include <inttypes.h>

#include "base/path.h"
#include "base/pool.h"
#include "core/dataset/recognize.h"
#include "core/read/archive.h"
#include "core/read/catalog.h"
#include "core/read/gap.h"
#include "core/version/tag_log.h"
#include "core/version/tag_record.h"

/* Changes whenever the file does. */
static char *describe_file(const char *name, const struct store_info *info)
{
	return str_format("%s %" PRIu64 " %" PRId64 " %s", name, info->size, info->modified,
			  info->stamp.text);
}

static struct error *note_manifest(const char *file, const struct store_info *info, void *out)
{
	if (info->kind != STORE_FILE || !str_ends_with(file, OUTCOME_SUFFIX))
		return NULL;
	SCOPED(str_drop) char *name = str_slice(file, strlen(file) - strlen(OUTCOME_SUFFIX));
	SCOPED(str_drop) char *facts = describe_file(file, info);
	SCOPED(str_drop) char *hash = str_format("%016" PRIx64, hash_short(facts, strlen(facts)));
	if (name_time(name) != TIME_NONE)
		record_set(out, name, hash);
	return NULL;
}

struct error *mirror_survey_manifests(struct dataset *dataset, const struct strlist *archived,
				      json_t *out)
{
	TRY(store_walk(dataset->store, MANIFESTS_DIR, note_manifest, out));
	/* Archiving leaves a tombstone there for a time, which says nothing of the data. */
	for (size_t i = 0; i < archived->count; i++)
		json_object_del(out, archived->items[i]);
	return NULL;
}

struct tag_files {
	struct strlist facts;
	json_t *logged;
};

static struct error *note_tag_file(const char *name, const struct store_info *info, void *arg)
{
	struct tag_files *files = arg;
	if (info->kind != STORE_FILE || *path_base(name) == '.')
		return NULL;
	strlist_take(&files->facts, describe_file(name, info));
	if (files->logged && path_depth(name) == 2)
		json_object_set_new(files->logged, name, json_true());
	return NULL;
}

struct error *mirror_survey_tags(struct dataset *dataset, json_t *logged, char out[HASH_TEXT_SIZE])
{
	struct tag_files files = { .logged = logged };
	struct error *err = store_walk(dataset->store, TAGS_DIR, note_tag_file, &files);
	if (!err)
		err = store_walk(dataset->store, TAG_LOG_DIR, note_tag_file, &files);
	strlist_sort(&files.facts);
	SCOPED(str_drop) char *all = strlist_join(&files.facts, "\n");
	hash_format(hash_of(all, strlen(all)), out);
	strlist_release(&files.facts);
	return err;
}

static struct error *list_versions(struct dataset *dataset, json_t *out)
{
	SCOPED(catalog_release) struct catalog catalog = { 0 };
	TRY(catalog_list(dataset, &(struct catalog_query){ TIME_FIRST, TIME_LAST, UINT64_MAX },
			 &catalog));
	for (size_t i = catalog.count; i--;)
		json_array_append_new(out, json_string(catalog.items[i].name));
	return NULL;
}

/*
 * Tags are listed before versions, and archives after them, so that no version is missed for being
 * tagged or archived meanwhile.
 */
struct error *mirror_survey(struct dataset *dataset, json_t **out)
{
	SCOPED(str_drop) char *url = store_canonical_url(dataset->store);
	SCOPED(strlist_release) struct strlist archived = { 0 };
	char id[HASH_TEXT_SIZE], tags[HASH_TEXT_SIZE];
	json_auto_t *versions = json_array(), *archives = json_array(), *gaps = json_array();
	json_auto_t *manifests = json_object();
	hash_format(hash_of(url, strlen(url)), id);
	TRY(mirror_survey_tags(dataset, NULL, tags));
	TRY(list_versions(dataset, versions));
	TRY(archive_list(dataset, &archived));
	for (size_t i = 0; i < archived.count; i++)
		json_array_append_new(archives, json_string(archived.items[i]));
	TRY(mirror_survey_manifests(dataset, &archived, manifests));
	TRY(gaps_describe(dataset, gaps));
	if (!json_array_size(versions) && !archived.count)
		TRY(dataset_check_exists(dataset));
	*out = memory_check(json_pack("{ss ss sO sO sO sO}", "id", id, "tags", tags, "versions",
				      versions, "archives", archives, "manifests", manifests,
				      "gaps", gaps));
	return NULL;
}

struct reading {
	struct dataset *dataset;
	struct strlist keys; /* a tag's name, or NAME/TOKEN in the log */
	json_t **records;
};

static void reading_release(struct reading *reading)
{
	for (size_t i = 0; reading->records && i < reading->keys.count; i++)
		json_decref(reading->records[i]);
	free(reading->records);
	strlist_release(&reading->keys);
}

static struct error *read_one(size_t index, void *arg)
{
	const struct reading *reading = arg;
	const char *key = reading->keys.items[index];
	SCOPED(str_drop) char *path = path_join(TAG_LOG_DIR, key);
	SCOPED(record_release) struct record record = { 0 };
	if (!strchr(key, '/'))
		return tag_record_read_as_entry(reading->dataset, key, &reading->records[index]);
	TRY(record_read(reading->dataset->store, path, RECORD_HEADER, &record));
	reading->records[index] = TAKE(record.header);
	return NULL;
}

struct error *mirror_read_tags(struct dataset *dataset, const json_t *known, json_t **out)
{
	SCOPED(reading_release) struct reading reading = { dataset };
	json_auto_t *logged = json_object(), *tags = json_object(), *log = json_object();
	char unused[HASH_TEXT_SIZE];
	const char *key;
	json_t *value;
	TRY(mirror_survey_tags(dataset, logged, unused));
	TRY(tag_log_names(dataset, &reading.keys));
	json_object_foreach(logged, key, value) if (!json_object_get(known, key))
		strlist_add(&reading.keys, key);
	reading.records = memory_zeroed(reading.keys.count, sizeof(json_t *));
	TRY(pool_for(reading.keys.count, store_traits(dataset->store)->width, read_one, &reading));
	for (size_t i = 0; i < reading.keys.count; i++)
		if (reading.records[i])
			json_object_set(strchr(reading.keys.items[i], '/') ? log : tags,
					reading.keys.items[i], reading.records[i]);
	*out = memory_check(json_pack("{sO sO}", "tags", tags, "log", log));
	return NULL;
}

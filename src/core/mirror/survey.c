#include "core/mirror/survey.h"

#include "base/path.h"
#include "base/pool.h"
#include "core/dataset/recognize.h"
#include "core/mirror/listing.h"
#include "core/version/gap.h"
#include "core/version/tag_log.h"
#include "core/version/tag_record.h"

struct tag_files {
	uint64_t sum;
	json_t *logged;
};

static struct error *note_tag_file(const char *name, const struct store_info *info, void *arg)
{
	struct tag_files *files = arg;
	if (info->kind != STORE_FILE || *path_base(name) == '.')
		return NULL;
	files->sum += listing_hash_file(name, info);
	if (files->logged && path_depth(name) == 2)
		json_object_set_new(files->logged, name, json_true());
	return NULL;
}

struct error *mirror_survey_tags(struct dataset *dataset, json_t *logged, char out[HASH_TEXT_SIZE])
{
	struct tag_files files = { .logged = logged };
	TRY(store_walk(dataset->store, TAGS_DIR, note_tag_file, &files));
	TRY(store_walk(dataset->store, TAG_LOG_DIR, note_tag_file, &files));
	hash_format(hash_of(&files.sum, sizeof(files.sum)), out);
	return NULL;
}

struct folders {
	bool show_dataset;
	json_t *named; /* by name: those that are called as versions are */
	struct strlist strays;
};

static void folders_release(struct folders *folders)
{
	json_decref(folders->named);
	strlist_release(&folders->strays);
}

static struct error *note_folder(const char *name, const struct store_info *info, void *arg)
{
	struct folders *folders = arg;
	folders->show_dataset |= dataset_is_shown_by(name, info);
	if (info->kind == STORE_FILE || *name == '.' || str_equal(name, "lost+found"))
		return NULL;
	if (name_time(name) != TIME_NONE)
		json_object_set_new(folders->named, name, json_true());
	else
		strlist_add(&folders->strays, name);
	return NULL;
}

/* Within the dataset NAME, v1/NAME is a version, unless it is a dataset or a link to a version. */
static struct error *add_if_custom(struct dataset *dataset, const char *stray, json_t *out)
{
	SCOPED(str_drop) char *key = dataset_payload_key(dataset, stray);
	SCOPED(str_drop) char *url = store_key_url(dataset->store, stray);
	SCOPED(store_drop) struct store *folder = store_child(dataset->store, stray);
	SCOPED(store_drop) struct store *real = store_resolved(folder);
	struct store_info info;
	bool is_dataset = false;
	struct error *err = store_find(dataset->store, key, &info);
	if (!err && info.kind == STORE_DIR)
		err = dataset_is_at(dataset->store, key, &is_dataset);
	if (!err && !is_dataset && name_time(store_name(real)) == TIME_NONE)
		json_array_append_new(out, json_string(str_is_utf8(url) ? url : "a folder"));
	return error_ignore(error_ignore(err, ERR_NOT_FOUND), ERR_DENIED);
}

/* A prune records a gap, unless it takes the oldest versions. Until then the folder is there. */
static struct error *check_pruned(struct dataset *dataset, const char *name, json_t *marks)
{
	SCOPED(strlist_release) struct strlist left = { 0 };
	struct gap_finding gap;
	listing_names(marks, &left);
	if (left.count && strcmp(name, left.items[0]) < 0)
		return NULL;
	TRY(gaps_find(dataset, name_time(name) - 1, name_time(name), &gap));
	if (gap.removed != TIME_NONE || gap.maybe_later)
		return NULL;
	return error_new(ERR_NOT_FOUND,
			 "version %s of %s has vanished during the copy, with no sign of a prune",
			 name, dataset->url);
}

/* In a long history, a listing takes each folder for a version. Only a closer look tells. */
static void drop_if_no_version(struct dataset *dataset, const char *name, json_t *marks)
{
	SCOPED(version_release) struct version version = { 0 };
	SCOPED(error_drop)
	struct error *err = version_look(dataset, name, (struct look){ RECORD_HEADER }, &version);
	if (!err && version.state != VERSION_VISIBLE)
		json_object_del(marks, name);
}

static struct error *account_for(struct dataset *dataset, json_t *missed,
				 const struct listing *listing, const json_t *folders)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	listing_names(missed, &names);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		bool has_folder = json_object_get(folders, name);
		if (!has_folder && !json_object_get(listing->fingerprints, name))
			TRY(check_pruned(dataset, name, listing->fingerprints));
		else if (has_folder && !json_object_get(listing->outcomes, name))
			drop_if_no_version(dataset, name, listing->fingerprints);
	}
	return NULL;
}

/* A version that has lost its folder is offered all the same, so that the mirror tells of it. */
static struct error *add_lost(struct dataset *dataset, struct listing *listing)
{
	SCOPED(claims_release) struct claims claims = { 0 };
	SCOPED(strlist_release) struct strlist names = { 0 };
	bool has_claims = false;
	listing_names(listing->outcomes, &names);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		SCOPED(version_release) struct version version = { 0 };
		if (json_object_get(listing->fingerprints, name))
			continue;
		if (!has_claims)
			TRY(claims_list(dataset, &claims));
		has_claims = true;
		if (!claims_have(&claims, name, CLAIM_ANY))
			TRY(version_look(dataset, name, (struct look){ .thorough = true },
					 &version));
		if (version.lost_payload)
			record_set(listing->fingerprints, name,
				   record_text(listing->outcomes, name));
	}
	return NULL;
}

/*
 * Tags are listed before versions, so that no version is missed for being tagged meanwhile. The
 * folders come last, and so show that the dataset was there for the other listings.
 */
struct error *mirror_survey(struct dataset *dataset, json_t *missed, json_t **out)
{
	SCOPED(str_drop) char *url = store_canonical_url(dataset->store);
	SCOPED(listing_release) struct listing listing = { 0 };
	SCOPED(folders_release) struct folders folders = { .named = json_object() };
	char id[HASH_TEXT_SIZE], tags[HASH_TEXT_SIZE];
	json_auto_t *gaps = json_array(), *custom = json_array();
	hash_format(hash_of(url, strlen(url)), id);
	TRY(mirror_survey_tags(dataset, NULL, tags));
	TRY(listing_take(dataset, &listing));
	TRY(add_lost(dataset, &listing));
	TRY(gaps_describe(dataset, gaps));
	TRY(store_list(dataset->store, "", &(struct store_query){ 0 }, note_folder, &folders));
	if (!folders.show_dataset)
		TRY(dataset_check_exists(dataset));
	strlist_sort(&folders.strays);
	for (size_t i = 0; i < folders.strays.count; i++)
		TRY(add_if_custom(dataset, folders.strays.items[i], custom));
	/* Such as the empty directory that a disk leaves when it is unmounted. */
	if (!folders.show_dataset && !json_array_size(custom))
		return error_new(ERR_NOT_FOUND, "no such dataset: %s", dataset->url);
	TRY(account_for(dataset, missed, &listing, folders.named));
	const char *name;
	json_t *mark;
	json_object_foreach(listing.fingerprints, name, mark) json_object_del(folders.named, name);
	*out = memory_check(json_pack("{ss ss sO sO sO sO sO}", "source", id, "tags", tags, "marks",
				      listing.fingerprints, "written", listing.written, "undecided",
				      folders.named, "custom", custom, "gaps", gaps));
	return NULL;
}

struct error *mirror_check_closed(struct dataset *dataset, const struct version *version)
{
	SCOPED(str_drop) char *payload = dataset_payload_key(dataset, version->name);
	for (size_t i = 0; !version->manifest && i < version->files.count; i++) {
		const struct file *file = &version->files.items[i];
		SCOPED(str_drop) char *key = path_join(payload, file->path);
		if (file->is_dir || !store_is_being_written(dataset->store, key))
			continue;
		SCOPED(str_drop) char *url = store_key_url(dataset->store, key);
		return error_hint(error_new(ERR_CONFLICT,
					    "version %s is not copied: %s is still being written",
					    version->name, url),
				  "copy again when the program that writes it has closed it");
	}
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
	char hash[HASH_TEXT_SIZE];
	const char *key;
	json_t *value;
	TRY(mirror_survey_tags(dataset, logged, hash));
	TRY(tag_log_names(dataset, &reading.keys));
	json_object_foreach(logged, key, value) if (!json_object_get(known, key))
		strlist_add(&reading.keys, key);
	reading.records = memory_zeroed(reading.keys.count, sizeof(json_t *));
	TRY(pool_for(reading.keys.count, store_traits(dataset->store)->width, read_one, &reading));
	for (size_t i = 0; i < reading.keys.count; i++)
		if (reading.records[i])
			json_object_set(strchr(reading.keys.items[i], '/') ? log : tags,
					reading.keys.items[i], reading.records[i]);
	TRY(mirror_survey_tags(dataset, NULL, hash));
	*out = memory_check(json_pack("{sO sO ss}", "tags", tags, "log", log, "hash", hash));
	return NULL;
}

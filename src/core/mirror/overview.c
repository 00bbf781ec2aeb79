#include "core/mirror/overview.h"

#include "base/path.h"
#include "base/pool.h"
#include "core/dataset/keyring.h"
#include "core/dataset/recognize.h"
#include "core/version/gap.h"
#include "core/version/tag_record.h"
#include "core/version/tag_seal.h"

struct tag_files {
	uint64_t sum;
	struct strlist *keys; /* or NULL */
	size_t depth;	      /* of the files that belong among the keys */
};

static struct error *note_tag_file(const char *name, const struct store_info *info, void *arg)
{
	struct tag_files *files = arg;
	if (info->kind != STORE_FILE || *path_base(name) == '.')
		return NULL;
	files->sum += listing_hash_file(name, info);
	if (files->keys && path_depth(name) == files->depth && str_is_utf8(name))
		strlist_add(files->keys, name);
	return NULL;
}

static void format_tags_hash(uint64_t sum, char out[HASH_TEXT_SIZE])
{
	hash_format(hash_of(&sum, sizeof(sum)), out);
}

static struct error *list_tags(struct dataset *dataset, struct strlist *names,
			       struct strlist *logged, char out[HASH_TEXT_SIZE])
{
	struct tag_files tags = { .keys = names, .depth = 1 }, log = { .keys = logged, .depth = 2 };
	TRY(store_walk(dataset->store, TAGS_DIR, note_tag_file, &tags));
	TRY(store_walk(dataset->store, TAG_LOG_DIR, note_tag_file, &log));
	if (logged)
		strlist_sort(logged);
	format_tags_hash(tags.sum + log.sum, out);
	return NULL;
}

struct error *overview_hash_tags(struct dataset *dataset, struct strlist *logged,
				 char out[HASH_TEXT_SIZE])
{
	return list_tags(dataset, NULL, logged, out);
}

bool overview_shows_no_tags(const char *hash)
{
	char none[HASH_TEXT_SIZE];
	format_tags_hash(0, none);
	return str_equal(hash, none);
}

struct folders {
	bool show_dataset;
	struct strlist named;  /* the folders whose names are times */
	struct strlist strays; /* the other folders */
};

static void folders_release(struct folders *folders)
{
	strlist_release(&folders->named);
	strlist_release(&folders->strays);
}

static struct error *note_folder(const char *name, const struct store_info *info, void *arg)
{
	struct folders *folders = arg;
	folders->show_dataset |= dataset_is_shown_by(name, info);
	if (info->kind == STORE_FILE || *name == '.' || str_equal(name, "lost+found"))
		return NULL;
	strlist_add(name_time(name) != TIME_NONE ? &folders->named : &folders->strays, name);
	return NULL;
}

/*
 * In the dataset NAME, a folder v1/NAME is a custom version, unless it is a dataset itself or a
 * link to a version.
 */
static struct error *add_if_custom(struct dataset *dataset, const char *stray, struct strlist *out)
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
		strlist_add(out, str_is_utf8(url) ? url : "a folder");
	return error_ignore(err, ERR_NOT_FOUND, ERR_DENIED);
}

/*
 * Fails if a version has gone without a prune. A prune records a gap before it removes the folder,
 * except when it takes the oldest versions.
 */
static struct error *check_pruned(struct dataset *dataset, const char *name, json_t *fingerprints)
{
	SCOPED(strlist_release) struct strlist left = { 0 };
	struct gap_finding gap;
	listing_names(fingerprints, &left);
	if (left.count && strcmp(name, left.items[0]) < 0)
		return NULL;
	TRY(gaps_find(dataset, name_time(name) - 1, name_time(name), &gap));
	if (gap.removed != TIME_NONE || gap.maybe_later)
		return NULL;
	return error_new(ERR_NOT_FOUND,
			 "version %s of %s has vanished during the copy, with no sign of a prune",
			 name, dataset->url);
}

/* In a long history, the listing takes every folder for a version, so look at this one closely. */
static void drop_if_no_version(struct dataset *dataset, const char *name, json_t *fingerprints)
{
	SCOPED(version_release) struct version version = { 0 };
	SCOPED(error_drop)
	struct error *err = version_look(dataset, name, (struct look){ RECORD_HEADER }, &version);
	if (!err && version.state != VERSION_VISIBLE)
		json_object_del(fingerprints, name);
}

static struct error *account_for(struct dataset *dataset, const struct strlist *missed,
				 const struct listing *listing, const struct strlist *folders)
{
	for (size_t i = 0; i < missed->count; i++) {
		const char *name = missed->items[i];
		if (name_time(name) == TIME_NONE)
			continue;
		bool has_folder = strlist_find(folders, name) >= 0;
		if (!has_folder && !json_object_get(listing->fingerprints, name))
			TRY(check_pruned(dataset, name, listing->fingerprints));
		else if (has_folder && !json_object_get(listing->outcomes, name))
			drop_if_no_version(dataset, name, listing->fingerprints);
	}
	return NULL;
}

/* A version that has lost its folder is listed anyway, so that the mirror reports the damage. */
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
 * Tags are listed before versions, so that every listed tag's version is in the listing. The
 * folders come last, to show that the dataset was still there during the other listings.
 */
struct error *overview_take(struct dataset *dataset, const struct strlist *missed,
			    struct overview *out)
{
	SCOPED(str_drop) char *url = store_canonical_url(dataset->store);
	SCOPED(folders_release) struct folders folders = { 0 };
	out->gaps = json_array();
	hash_format(hash_of(url, strlen(url)), out->source);
	TRY(overview_hash_tags(dataset, NULL, out->tags));
	TRY(listing_take(dataset, &out->listing));
	TRY(keyring_look(dataset));
	out->is_encrypted = dataset_is_encrypted(dataset);
	if (out->is_encrypted)
		TRY(keyring_unlock(dataset));
	TRY(add_lost(dataset, &out->listing));
	TRY(gaps_describe(dataset, out->gaps));
	TRY(store_list(dataset->store, "", &(struct store_query){ 0 }, note_folder, &folders));
	if (!folders.show_dataset)
		TRY(dataset_check_exists(dataset));
	strlist_sort(&folders.named);
	strlist_sort(&folders.strays);
	for (size_t i = 0; i < folders.strays.count; i++)
		TRY(add_if_custom(dataset, folders.strays.items[i], &out->custom));
	/* An unmounted disk leaves an empty directory, which must not pass for an empty dataset. */
	if (!folders.show_dataset && !out->custom.count)
		return error_new(ERR_NOT_FOUND, "no such dataset: %s", dataset->url);
	TRY(account_for(dataset, missed, &out->listing, &folders.named));
	for (size_t i = 0; i < folders.named.count; i++)
		if (!json_object_get(out->listing.fingerprints, folders.named.items[i]))
			strlist_add(&out->undecided, folders.named.items[i]);
	return NULL;
}

void overview_release(struct overview *overview)
{
	listing_release(&overview->listing);
	strlist_release(&overview->undecided);
	strlist_release(&overview->custom);
	json_decref(overview->gaps);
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

struct tag_entries {
	struct dataset *dataset;
	struct strlist keys; /* a tag's name, or NAME/TOKEN in the log */
	json_t **records;
};

static void tag_entries_release(struct tag_entries *entries)
{
	for (size_t i = 0; entries->records && i < entries->keys.count; i++)
		json_decref(entries->records[i]);
	free(entries->records);
	strlist_release(&entries->keys);
}

static struct error *read_one(size_t index, void *arg)
{
	const struct tag_entries *entries = arg;
	const char *key = entries->keys.items[index];
	SCOPED(str_drop) char *path = path_join(TAG_LOG_DIR, key);
	SCOPED(record_release) struct record record = { 0 };
	if (!strchr(key, '/'))
		return tag_record_read_as_entry(entries->dataset, key, &entries->records[index]);
	TRY(record_read(entries->dataset->store, path, RECORD_HEADER, &record));
	entries->records[index] = TAKE(record.header);
	return NULL;
}

struct error *source_tags_read(struct dataset *dataset, const struct strlist *known,
			       struct source_tags *out)
{
	SCOPED(tag_entries_release) struct tag_entries entries = { dataset };
	SCOPED(strlist_release) struct strlist logged = { 0 };
	*out = (struct source_tags){ json_object(), json_object() };
	TRY(list_tags(dataset, &entries.keys, &logged, out->hash));
	for (size_t i = 0; i < logged.count; i++)
		if (strlist_find(known, logged.items[i]) < 0)
			strlist_add(&entries.keys, logged.items[i]);
	entries.records = memory_zeroed(entries.keys.count, sizeof(json_t *));
	TRY(pool_for(entries.keys.count, store_traits(dataset->store)->width, read_one, &entries));
	for (size_t i = 0; i < entries.keys.count; i++)
		TRY(tag_entry_unseal(dataset, entries.records[i]));
	for (size_t i = 0; i < entries.keys.count; i++)
		if (entries.records[i])
			json_object_set(strchr(entries.keys.items[i], '/') ? out->log : out->tags,
					entries.keys.items[i], entries.records[i]);
	return overview_hash_tags(dataset, NULL, out->hash);
}

void source_tags_release(struct source_tags *tags)
{
	json_decref(tags->tags);
	json_decref(tags->log);
}

#include "core/mirror/listing.h"

#include <inttypes.h>

#include "base/path.h"
#include "core/read/catalog.h"
#include "core/version/search.h"

void listing_release(struct listing *listing)
{
	json_decref(listing->fingerprints);
	json_decref(listing->outcomes);
	json_decref(listing->written);
	*listing = (struct listing){ 0 };
}

void listing_names(json_t *object, struct strlist *out)
{
	const char *name;
	json_t *value;
	json_object_foreach (object, name, value)
		if (name_time(name) != TIME_NONE)
			strlist_add(out, name);
	strlist_sort(out);
}

/* A listing and a stat may round a time differently, so it counts only beside a weak stamp. */
uint64_t listing_hash_file(const char *name, const struct store_info *info)
{
	bool needs_time = !*info->stamp.text || info->coarse_stamp;
	SCOPED(str_drop)
	char *facts = str_format("%s %" PRIu64 " %" PRId64 " %s", name, info->size,
				 needs_time ? info->modified : 0, info->stamp.text);
	return hash_short(facts, strlen(facts));
}

static char *format_fingerprint(uint64_t hash)
{
	return str_format("%016" PRIx64, hash);
}

static struct error *note_record(const char *file, const struct store_info *info, void *arg)
{
	struct listing *listing = arg;
	SCOPED(str_drop) char *name = name_leading(file);
	SCOPED(str_drop) char *fingerprint = format_fingerprint(listing_hash_file(file, info));
	const char *suffix = name && info->kind == STORE_FILE ? file + strlen(name) : NULL;
	bool is_outcome = str_equal(suffix, OUTCOME_SUFFIX);
	if (!is_outcome && !str_equal(suffix, ARCHIVE_SUFFIX) && !str_equal(suffix, POINTER_SUFFIX))
		return NULL;
	record_set(is_outcome ? listing->outcomes : listing->fingerprints, name, fingerprint);
	json_object_set_new(listing->written, name, json_integer(info->modified));
	return NULL;
}

struct wanted {
	const char *name;
	struct store_info *info;
};

static struct error *take_if_wanted(const char *name, const struct store_info *info, void *arg)
{
	const struct wanted *wanted = arg;
	if (!str_equal(name, wanted->name))
		return NULL;
	*wanted->info = *info;
	return error_stop();
}

/* Gives the facts that the next listing will give. */
static struct error *stat_as_listed(struct store *store, const char *key, struct store_info *out)
{
	TRY(store_stat(store, key, out));
	if (!out->coarse_stamp)
		return NULL;
	SCOPED(str_drop) char *dir = path_dir(key);
	return store_list(store, dir, &(struct store_query){ .details = true }, take_if_wanted,
			  &(struct wanted){ path_base(key), out });
}

struct error *listing_fingerprint(struct dataset *dataset, const char *name, bool is_archive,
				  char **out)
{
	SCOPED(str_drop)
	char *key = is_archive ? str_format(ARCHIVE_DIR "/%s" ARCHIVE_SUFFIX, name)
			       : dataset_outcome_key(name);
	struct store_info info;
	struct error *err = stat_as_listed(dataset->store, key, &info);
	*out = err ? str_copy("") : format_fingerprint(listing_hash_file(path_base(key), &info));
	return error_ignore(err, ERR_NOT_FOUND);
}

struct summing {
	const char *payload;
	_Atomic uint64_t *sums; /* of the files' hashes, for each version; a sum ignores order */
};

static struct error *add_file(size_t dir, const char *name, const struct store_info *info,
			      void *arg)
{
	const struct summing *summing = arg;
	const char *rest = str_after(name, summing->payload);
	if (info->kind != STORE_DIR && rest && (!*rest || *rest == '/'))
		summing->sums[dir] += listing_hash_file(rest, info);
	return NULL;
}

static struct error *fingerprint_foreign(struct dataset *dataset, const struct strlist *names,
					 json_t *fingerprints)
{
	if (!names->count)
		return NULL;
	SCOPED(memory_drop) _Atomic uint64_t *sums = memory_zeroed(names->count, sizeof(*sums));
	TRY(store_walk_dirs(dataset->store, names, add_file,
			    &(struct summing){ dataset->name, sums }));
	for (size_t i = 0; i < names->count; i++) {
		SCOPED(str_drop) char *fingerprint = format_fingerprint(sums[i]);
		record_set(fingerprints, names->items[i], fingerprint);
	}
	return NULL;
}

/* One damaged version fails the whole catalog, so then each folder is looked at by itself. */
static struct error *list_versions(struct dataset *dataset, struct strlist *out)
{
	SCOPED(catalog_release) struct catalog catalog = { 0 };
	SCOPED(strlist_release) struct strlist folders = { 0 };
	struct error *err = catalog_list(
		dataset, &(struct catalog_query){ TIME_FIRST, TIME_LAST, UINT64_MAX }, &catalog);
	for (size_t i = catalog.count; !err && i--;)
		strlist_add(out, catalog.items[i].name);
	if (dataset->is_renamed || !error_catch(&err, ERR_DAMAGED))
		return err;
	TRY(history_names(dataset, &folders));
	for (size_t i = 0; i < folders.count; i++) {
		SCOPED(version_release) struct version version = { 0 };
		const char *name = folders.items[i];
		err = version_look(dataset, name, (struct look){ .takes_cold = true }, &version);
		if (error_catch(&err, ERR_DAMAGED) || version.state == VERSION_VISIBLE)
			strlist_add(out, name);
		TRY(err);
	}
	return NULL;
}

/* Archives are listed after versions, so that no version is missed for being archived meanwhile. */
struct error *listing_take(struct dataset *dataset, struct listing *out)
{
	SCOPED(strlist_release) struct strlist versions = { 0 }, foreign = { 0 };
	*out = (struct listing){ json_object(), json_object(), json_object() };
	TRY(list_versions(dataset, &versions));
	TRY(store_walk(dataset->store, ARCHIVE_DIR, note_record, out));
	TRY(store_walk(dataset->store, MANIFESTS_DIR, note_record, out));
	for (size_t i = 0; i < versions.count; i++) {
		const char *name = versions.items[i];
		const char *fingerprint = record_text(out->outcomes, name);
		if (fingerprint)
			record_set(out->fingerprints, name, fingerprint);
		else
			strlist_add(&foreign, name);
	}
	return fingerprint_foreign(dataset, &foreign, out->fingerprints);
}

#include "core/read/catalog.h"

#include "base/path.h"
#include "base/pool.h"
#include "core/content/diff.h"
#include "core/dataset/keyring.h"
#include "core/read/archive.h"
#include "core/read/open.h"
#include "core/version/renamed.h"
#include "core/version/search.h"

/*
 * A folder with neither claim nor manifest is a foreign version, unless it is empty. An empty
 * folder is rare, and takes a request to detect. So in a remote store with more folders than these
 * limits, only the newest is inspected, and the others are assumed to be versions.
 */
#define MAX_MANIFESTS_LISTED 4000
#define MAX_FOLDERS_INSPECTED 100

void catalog_release(struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->count; i++)
		version_release(&catalog->items[i]);
	free(catalog->items);
	*catalog = (struct catalog){ 0 };
}

/* The catalog's entries from `first` on are new. Each is inspected unless taken for visible. */
struct batch {
	struct dataset *dataset;
	const struct catalog_query *query;
	struct catalog *catalog;
	size_t first;
	struct claims *claims;
};

static void add_name(struct catalog *catalog, int64_t time)
{
	char name[NAME_SIZE];
	name_format(time, name);
	ARRAY_PUSH(catalog, (struct version){ .name = str_copy(name) });
}

static struct error *inspect_archive(struct dataset *dataset, struct version *version)
{
	SCOPED(str_drop) char *name = str_copy(version->name);
	struct error *err = archive_look_to(dataset, name, RECORD_HEADER, version);
	if (!error_catch_cold(&err))
		return err;
	version_release(version);
	*version = (struct version){ .name = TAKE(name),
				     .state = VERSION_VISIBLE,
				     .cold = true,
				     .archive = store_child(dataset->store, ARCHIVE_DIR) };
	return NULL;
}

static struct error *inspect(size_t index, void *arg)
{
	struct batch *batch = arg;
	struct version *version = &batch->catalog->items[batch->first + index];
	if (version->state == VERSION_VISIBLE)
		return NULL;
	if (batch->query->archived)
		return inspect_archive(batch->dataset, version);
	struct look look = { RECORD_HEADER, .in_listing = true, .takes_cold = true,
			     .cursory = batch->first + index > 0, .claims = batch->claims };
	struct error *err = version_look(batch->dataset, version->name, look, version);
	if (!err && batch->query->details && version->state == VERSION_VISIBLE &&
	    !version->manifest && !version->cold)
		err = version_list_files(batch->dataset, version);
	if (error_catch(&err, ERR_NOT_FOUND))
		version->state = VERSION_GONE;
	return err;
}

/* Checks for a renamed dataset. An entry that was assumed visible has not shown its payload. */
static struct error *check_name(struct dataset *dataset, const struct version *newest)
{
	bool is_unseen = newest->state == VERSION_VISIBLE && !newest->listed && !newest->tree &&
			 !newest->manifest;
	bool is_unproven = newest->manifest && !record_text(newest->manifest, "payload");
	return is_unseen || is_unproven ? renamed_check_at(dataset, newest->name)
					: renamed_check_by(dataset, newest);
}

static struct error *inspect_batch(struct batch *batch)
{
	struct catalog *catalog = batch->catalog;
	TRY(pool_for(catalog->count - batch->first, store_traits(batch->dataset->store)->width,
		     inspect, batch));
	if (!batch->query->archived && !batch->first && catalog->count)
		TRY(check_name(batch->dataset, catalog->items));
	size_t kept = batch->first;
	for (size_t i = kept; i < catalog->count; i++) {
		if (catalog->items[i].state == VERSION_VISIBLE)
			catalog->items[kept++] = catalog->items[i];
		else
			version_release(&catalog->items[i]);
	}
	batch->first = catalog->count = kept;
	return NULL;
}

/*
 * Takes the entries that have no claim for visible, without a request for each. If `manifests` is
 * not NULL, an entry must also be among them. Returns how many unclaimed entries remain in doubt.
 */
static size_t assume_visible(struct batch *batch, const struct strlist *manifests)
{
	size_t doubtful = 0;
	for (size_t i = 0; i < batch->catalog->count; i++) {
		struct version *version = &batch->catalog->items[i];
		SCOPED(str_drop) char *file = str_format("%s" OUTCOME_SUFFIX, version->name);
		if (claims_have(batch->claims, version->name, CLAIM_ANY))
			continue;
		if (!manifests || strlist_find(manifests, file) >= 0)
			version->state = VERSION_VISIBLE;
		doubtful += version->state != VERSION_VISIBLE;
	}
	return doubtful;
}

/* Drops the newest entries until the first is the version that `load` would fetch. */
static struct error *drop_until_visible(struct batch *batch)
{
	struct catalog *catalog = batch->catalog;
	size_t dropped = 0;
	for (; dropped < catalog->count; dropped++) {
		TRY(inspect(dropped, batch));
		if (catalog->items[dropped].state == VERSION_VISIBLE)
			break;
	}
	TRY(check_name(batch->dataset, catalog->items));
	for (size_t i = 0; i < dropped; i++)
		version_release(&catalog->items[i]);
	catalog->count -= dropped;
	memmove(catalog->items, catalog->items + dropped, catalog->count * sizeof(*catalog->items));
	return NULL;
}

static struct error *spare_requests(struct batch *batch)
{
	struct catalog *catalog = batch->catalog;
	bool local = store_traits(batch->dataset->store)->local;
	SCOPED(strlist_release) struct strlist manifests = { 0 };
	if (local || catalog->count <= MAX_MANIFESTS_LISTED)
		TRY(store_list_names(batch->dataset->store, MANIFESTS_DIR, &manifests));
	if (assume_visible(batch, &manifests) <= MAX_FOLDERS_INSPECTED || local)
		return NULL;
	TRY(drop_until_visible(batch));
	assume_visible(batch, NULL);
	return NULL;
}

static struct error *list_all(struct batch *batch)
{
	SCOPED(times_release) struct times times = { 0 };
	TRY(history_between(batch->dataset, batch->query->since, batch->query->until, &times));
	if (!times.count)
		return NULL;
	while (times.count)
		add_name(batch->catalog, times.items[--times.count]);
	TRY(claims_list(batch->dataset, batch->claims));
	if (!batch->query->details)
		TRY(spare_requests(batch));
	return inspect_batch(batch);
}

static struct error *list_newest(struct batch *batch)
{
	const struct catalog_query *query = batch->query;
	struct catalog *catalog = batch->catalog;
	SCOPED(history_release) struct history history;
	history_start(&history, batch->dataset, query->until);
	for (bool more = true; more && catalog->count < query->limit;) {
		while (more && catalog->count < query->limit) {
			int64_t time;
			TRY(history_next(&history, &time));
			more = time != TIME_NONE && time >= query->since;
			if (more)
				add_name(catalog, time);
		}
		TRY(claims_list(batch->dataset, batch->claims));
		TRY(inspect_batch(batch));
	}
	return NULL;
}

static struct error *list_archived(struct batch *batch)
{
	const struct catalog_query *query = batch->query;
	struct catalog *catalog = batch->catalog;
	SCOPED(strlist_release) struct strlist names = { 0 };
	TRY(history_archives(batch->dataset, &names));
	for (size_t i = names.count; i-- && catalog->count < query->limit;) {
		int64_t time = name_time(names.items[i]);
		if (time >= query->since && time <= query->until)
			add_name(catalog, time);
	}
	if (!query->details)
		assume_visible(batch, NULL);
	return inspect_batch(batch);
}

struct error *catalog_list(struct dataset *dataset, const struct catalog_query *query,
			   struct catalog *out)
{
	SCOPED(claims_release) struct claims claims = { 0 };
	struct batch batch = { dataset, query, out, .claims = &claims };
	if (query->archived)
		return list_archived(&batch);
	return query->limit == UINT64_MAX ? list_all(&batch) : list_newest(&batch);
}

/* A sift reads so many versions at once. */
#define BATCH 16

static bool has_meta(const struct version *version, json_t *wanted)
{
	const json_t *meta = json_object_get(version->manifest, "meta");
	const char *key;
	json_t *value;
	json_object_foreach (wanted, key, value) {
		if (!json_equal(value, json_object_get(meta, key)))
			return false;
	}
	return true;
}

struct sifter {
	struct dataset *dataset;
	struct catalog all;
	struct sift sift;
	size_t first;			/* of the batch */
	struct version read[BATCH + 1]; /* the batch, and the next older version */
};

static void sifter_release(struct sifter *sifter)
{
	catalog_release(&sifter->all);
	for (size_t i = 0; i <= BATCH; i++)
		version_release(&sifter->read[i]);
}

/* Reads a version of the batch, and keeps only its files at or below the sift's path. */
static struct error *read_part(size_t index, void *arg)
{
	struct sifter *sifter = arg;
	const struct version *listed = &sifter->all.items[sifter->first + index];
	struct version *version = &sifter->read[index];
	const char *path = sifter->sift.path;
	TRY(listed->archive ? archive_look(sifter->dataset, listed->name, version)
			    : version_look(sifter->dataset, listed->name,
					   (struct look){ RECORD_WHOLE }, version));
	if (version->state != VERSION_VISIBLE)
		return error_new(ERR_NOT_FOUND, "version %s of %s was removed meanwhile",
				 listed->name, sifter->dataset->url);
	pages_want_prefix(&version->pages, path);
	TRY(version_list_wanted(sifter->dataset, version));
	SUBSET(below, &version->files);
	EACH_FILE (file, &version->files)
		subset_set(&below, file,
			   path_below(version->tree ? file->path : sifter->dataset->name, path));
	filelist_keep_only(&version->files, &below);
	return NULL;
}

static struct error *count_changes(struct sifter *sifter, size_t index, size_t *out)
{
	if (index % BATCH == 0) {
		sifter->first = index;
		TRY(pool_for(LESSER(sifter->all.count - index, BATCH + 1), BATCH, read_part,
			     sifter));
	}
	struct version *new = &sifter->read[index % BATCH];
	*out = index + 1 == sifter->all.count && new->files.count;
	if (index + 1 == sifter->all.count)
		return NULL;
	SCOPED(content_drop)
	struct content *after = content_of_listed(sifter->dataset, new),
		       *before = content_of_listed(sifter->dataset, new + 1);
	return diff(before, after, diff_count, out);
}

struct error *sift_versions(struct dataset *dataset, const struct catalog_query *query,
			    struct sift sift, struct catalog *out)
{
	SCOPED(sifter_release) struct sifter sifter = { dataset, .sift = sift };
	TRY(catalog_list(dataset,
			 &(struct catalog_query){ sift.path ? TIME_FIRST : query->since,
						  query->until, UINT64_MAX, true, query->archived },
			 &sifter.all));
	if (dataset_is_encrypted(dataset))
		TRY(keyring_unlock(dataset));
	for (size_t i = 0; i < sifter.all.count && out->count < query->limit; i++) {
		struct version *version = &sifter.all.items[i];
		size_t changes = !sift.path;
		if (name_time(version->name) < query->since)
			break;
		if (sift.path)
			TRY(count_changes(&sifter, i, &changes));
		if (!changes || !has_meta(version, sift.meta))
			continue;
		ARRAY_PUSH(out, *version);
		*version = (struct version){ 0 };
	}
	return NULL;
}

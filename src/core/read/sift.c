#include "core/read/sift.h"

#include "base/path.h"
#include "base/pool.h"
#include "core/content/diff.h"
#include "core/read/archive.h"
#include "core/read/open.h"

/* So many versions are read at once. */
#define BATCH 16

static bool has_meta(const struct version *version, json_t *wanted)
{
	const json_t *meta = json_object_get(version->manifest, "meta");
	const char *key;
	json_t *value;
	json_object_foreach(wanted, key, value)
	{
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
	struct version read[BATCH + 1]; /* the batch, and the one before it */
};

static void sifter_release(struct sifter *sifter)
{
	catalog_release(&sifter->all);
	for (size_t i = 0; i <= BATCH; i++)
		version_release(&sifter->read[i]);
}

/* Leaves only the files at or below the path. */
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

static void note_change(enum change change, const struct file *file, void *differs)
{
	(void)change, (void)file;
	*(bool *)differs = true;
}

static struct error *changes_path(struct sifter *sifter, size_t index, bool *out)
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
	return diff(before, after, note_change, out);
}

struct error *sift_versions(struct dataset *dataset, const struct catalog_query *query,
			    struct sift sift, struct catalog *out)
{
	SCOPED(sifter_release) struct sifter sifter = { dataset, .sift = sift };
	TRY(catalog_list(dataset,
			 &(struct catalog_query){ sift.path ? TIME_FIRST : query->since,
						  query->until, UINT64_MAX, true, query->archived },
			 &sifter.all));
	for (size_t i = 0; i < sifter.all.count && out->count < query->limit; i++) {
		struct version *version = &sifter.all.items[i];
		bool wanted = true;
		if (name_time(version->name) < query->since)
			break;
		if (sift.path)
			TRY(changes_path(&sifter, i, &wanted));
		if (!wanted || !has_meta(version, sift.meta))
			continue;
		ARRAY_PUSH(out, *version);
		*version = (struct version){ 0 };
	}
	return NULL;
}

#include "core/read/holdings.h"

#include "base/path.h"
#include "core/read/catalog.h"
#include "core/read/open.h"

/* The version that was loaded last is nearly always among this many of the newest. */
#define NEWEST_FIRST 4

struct error *holdings_drop_found(struct content *content, struct filelist *files)
{
	SUBSET(missing, files);
	EACH_FILE (wanted, files) {
		const struct file *file = filelist_find(content->files, wanted->path);
		bool may_be_it = file && file->size == wanted->size;
		if (may_be_it && wanted->hashed && !file->hashed && content->rereadable)
			TRY(content_hash(content, file));
		subset_set(&missing, wanted,
			   !may_be_it || (wanted->hashed && !file_same_bytes(file, wanted)));
	}
	filelist_keep_only(files, &missing);
	return NULL;
}

static struct error *search_version(struct dataset *dataset, struct version *version,
				    struct filelist *files)
{
	struct totals totals;
	version_totals(version, &totals);
	if (version->tree != (*files->items[0].path != '\0') ||
	    (!version->tree && version->manifest && totals.bytes != files->items[0].size))
		return NULL;
	EACH_FILE (file, files)
		pages_want_path(&version->pages, file->path);
	TRY((version->pages.count ? version_list_wanted : version_list_files)(dataset, version));
	SCOPED(content_drop) struct content *content = content_of_listed(dataset, version);
	return holdings_drop_found(content, files);
}

/* A version that is damaged or gone holds nothing. */
static struct error *unless_lost(struct error *err)
{
	return error_ignore(err, ERR_DAMAGED, ERR_NOT_FOUND);
}

static struct error *search_named(struct dataset *dataset, const char *name, struct filelist *files)
{
	SCOPED(version_release) struct version version = { 0 };
	if (!name || !path_is_contained(name) || strchr(name, '/') || !files->count)
		return NULL;
	TRY(version_look(dataset, name, (struct look){ RECORD_WHOLE }, &version));
	return version.state == VERSION_VISIBLE ? search_version(dataset, &version, files) : NULL;
}

struct error *holdings_drop_stored(struct dataset *dataset, struct filelist *files,
				   const char *likely)
{
	static const struct catalog_query queries[] = {
		{ TIME_FIRST, TIME_LAST, NEWEST_FIRST, .details = true },
		{ TIME_FIRST, TIME_LAST, UINT64_MAX, .details = true },
		{ TIME_FIRST, TIME_LAST, UINT64_MAX, .details = true, .archived = true },
	};
	TRY(unless_lost(search_named(dataset, likely, files)));
	for (size_t i = 0; files->count && i < COUNT_OF(queries); i++) {
		SCOPED(catalog_release) struct catalog catalog = { 0 };
		TRY(unless_lost(catalog_list(dataset, &queries[i], &catalog)));
		for (size_t j = 0; files->count && j < catalog.count; j++) {
			if (catalog.items[j].state == VERSION_VISIBLE)
				TRY(unless_lost(search_version(dataset, &catalog.items[j], files)));
			version_release(&catalog.items[j]);
		}
	}
	return NULL;
}

#include "core/layout/mend.h"

#include "base/report.h"
#include "core/layout/layout.h"
#include "core/layout/marker.h"
#include "core/layout/patch.h"
#include "core/pool/replace.h"
#include "core/version/manifest.h"

static bool is_page(const char *name, struct span bytes, const void *arg)
{
	const struct page *page = arg;
	(void)name;
	return bytes.size == page->size && hash_equal(hash_of(bytes.data, bytes.size), page->hash);
}

/*
 * Finds the file at this path in another version: with the same bytes if possible, and then from an
 * older version rather than a newer.
 */
static struct error *find_earlier(const struct mending *mending, size_t lots,
				  const struct file *file, const struct file **out)
{
	int best = -1;
	for (size_t i = 0; i < lots; i++) {
		struct lot *lot;
		TRY(mending->spares->lot(mending->spares, i, &lot));
		const struct version *version = lot->content->version;
		const struct file *found = filelist_find(lot->content->files, file->path);
		if (!found || version->layout != mending->version->layout)
			continue;
		int merit = 2 * file_same_bytes(found, file) +
			    (strcmp(version->name, mending->version->name) < 0);
		if (merit > best) {
			best = merit;
			*out = found;
		}
	}
	return NULL;
}

static struct error *draft_entries(struct mending *mending, const struct page_draft *draft,
				   size_t count)
{
	size_t lots;
	TRY(mending->spares->open_own(mending->spares, &lots, &(bool){ false }));
	for (size_t i = 0; i < count; i++) {
		const struct file *file = draft->first + i;
		if (!file->hashed && !file->is_dir)
			TRY(content_hash(draft->lot->content, file));
		TRY(find_earlier(mending, lots, file, &draft->earlier[i]));
		struct file entry = *file;
		bool is_known = file_same_bytes(draft->earlier[i], file);
		entry.at = is_known ? draft->earlier[i]->at : (struct address){ 0 };
		entry.stamp = is_known ? draft->earlier[i]->stamp : NULL;
		ARRAY_PUSH(draft->entries, entry);
	}
	return NULL;
}

static struct error *try_entries(struct mending *mending, const struct page *page,
				 const struct filelist *entries, bool *done)
{
	SCOPED(buffer_release) struct buffer object = { 0 };
	TRY(page_encode(mending->dataset, entries, &object, &(struct page){ 0 }));
	*done = is_page(page->at, buffer_span(&object), page);
	return *done ? patch_object(mending, page->at, buffer_span(&object), page->withheld, true)
		     : NULL;
}

static struct error *rebuild_page(struct mending *mending, const struct page *page,
				  struct content *source, bool *done)
{
	const struct pages *pages = &mending->version->pages;
	const struct filelist *files = source->files;
	size_t from = filelist_lower_bound(files, page->first);
	size_t to = page + 1 < pages->items + pages->count
			    ? filelist_lower_bound(files, page[1].first)
			    : files->count;
	if (to - from != page->entries ||
	    filelist_totals(&(struct filelist){ files->items + from, to - from }).bytes !=
		    page->totals.bytes)
		return NULL;
	SCOPED(filelist_release) struct filelist entries = { 0 };
	SCOPED(inventory_release) struct inventory objects = { .with_stamps = true };
	SCOPED(memory_drop)
	const struct file **earlier = memory_zeroed(to - from, sizeof(struct file *));
	struct page_draft draft = {
		page->at, 0,	  &objects, &(struct lot){ source }, files->items + from,
		&entries, earlier
	};
	TRY(draft_entries(mending, &draft, to - from));
	TRY(try_entries(mending, page, &entries, done));
	if (*done)
		return NULL;
	TRY(version_find_written(mending->dataset, mending->version, &draft.made));
	TRY(objects_list(mending->dataset, &objects));
	TRY(layout_get(mending->version->layout)->locate(mending, &draft));
	return try_entries(mending, page, &entries, done);
}

static struct error *mend_page(struct mending *mending, const struct page *page)
{
	SCOPED(buffer_release) struct buffer remains = { 0 };
	TRY(object_read_remains(mending->dataset, page->at, &remains, &(struct remains){ 0 }));
	struct span start = { remains.data, LESSER(remains.size, (size_t)page->size) };
	if (is_page(page->at, start, page))
		return patch_object(mending, page->at, start, page->withheld, true);
	bool done;
	TRY(patch_from_copy(mending, page->at, page->withheld, is_page, page, &done));
	for (size_t i = 0; !done; i++) {
		struct content *source = NULL;
		TRY(mending->spares->counterpart(mending->spares, i, &source));
		if (!source)
			break;
		TRY(error_ignore(rebuild_page(mending, page, source, &done), ERR_DAMAGED,
				 ERR_CHANGED));
	}
	if (!done)
		report_warning("cannot mend the page %s of %s: no source gives the list of files "
			       "that has its checksum",
			       page->at, mending->dataset->url);
	return NULL;
}

struct error *mend_pages(struct mending *mending)
{
	const struct pages *pages = &mending->version->pages;
	for (size_t i = 0; i < pages->count; i++) {
		const struct page *page = &pages->items[i];
		SCOPED(filelist_release) struct filelist files = { 0 };
		struct error *err = page->listed ? NULL : page_read(mending->dataset, page, &files);
		TRY(error_catch(&err, ERR_DAMAGED) ? mend_page(mending, page) : err);
	}
	return NULL;
}

struct error *mend_page_at(struct mending *mending, const char *name)
{
	const struct pages *pages = &mending->version->pages;
	for (size_t i = 0; i < pages->count; i++)
		if (str_equal(pages->items[i].at, name))
			return mend_page(mending, &pages->items[i]);
	return NULL;
}

static struct error *mend_marker(struct mending *mending)
{
	struct store *store = mending->dataset->store;
	SCOPED(str_drop) char *key = dataset_marker_key(mending->dataset, mending->version->name);
	struct error *err = store_stat(store, key, &(struct store_info){ 0 });
	if (!error_catch(&err, ERR_NOT_FOUND))
		return err;
	if (!mending->dry_run) {
		TRY(mending->may_write(mending));
		TRY(marker_put(store, key, WRITE_REPLACE));
	}
	mending->written(mending, key);
	return NULL;
}

struct error *mend_frame(struct mending *mending)
{
	const struct version *version = mending->version;
	SCOPED(str_drop) char *payload = layout_payload_key(mending->dataset, version);
	if (!payload)
		return mend_marker(mending);
	if (!version->tree || mending->dry_run)
		return NULL;
	TRY(mending->may_write(mending));
	return tree_make_dirs((struct place){ mending->dataset->store, payload }, &version->files,
			      &version->files);
}

struct error *mend_files(struct mending *mending, struct harm harm)
{
	return layout_get(mending->version->layout)->mend(mending, harm);
}

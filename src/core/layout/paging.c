#include "core/layout/paging.h"

#include "base/path.h"
#include "base/pool.h"
#include "core/pool/damage.h"
#include "core/version/page.h"

#define INLINE_ENTRIES 16
#define INLINE_BYTES (4 * KIB)
/* A change costs one page, and a line in the manifest for each. These keep both small. */
#define FEWEST_PAGES 8
#define SMALLEST_AIM 32
#define LARGEST_AIM 1024
#define LONGEST_TEXT (MAX_PAGE_TEXT / 4)

struct paging {
	const struct layout_target *to;
	struct deposit *deposit;
	const struct filelist *files;
	size_t aim;	     /* entries to a page; a power of two */
	struct pages *pages; /* a new one has no `at` until it is written */
};

/* At most so many bytes of JSON. A control character takes six. */
static size_t text_size(const struct file *file)
{
	return 256 + 6 * strlen(file->path) +
	       (file->at ? strlen(file->at) * (strchr(file->at, '/') ? 6 : 1) : 0);
}

static bool fits_in_manifest(const struct filelist *files)
{
	size_t bytes = 0;
	for (size_t i = 0; i < files->count && i < INLINE_ENTRIES; i++)
		bytes += strlen(files->items[i].path) +
			 (files->items[i].at ? strlen(files->items[i].at) : 0);
	return files->count <= INLINE_ENTRIES && bytes <= INLINE_BYTES;
}

/* A hash of the path decides, so that two lists with the same stretch are cut alike there. */
static bool starts_page(const struct paging *paging, const struct file *file, size_t entries,
			size_t bytes)
{
	if (entries >= 4 * paging->aim || bytes >= LONGEST_TEXT)
		return true;
	if (entries < paging->aim / 4)
		return false;
	struct hash hash = hash_of(file->path, strlen(file->path));
	return !((size_t)(hash.bytes[0] << 8 | hash.bytes[1]) & (paging->aim - 1));
}

static void cut(struct paging *paging, size_t from, size_t to)
{
	const struct file *files = paging->files->items;
	for (size_t i = from, bytes = 0; i < to; i++) {
		if (i == from ||
		    starts_page(paging, &files[i],
				paging->pages->items[paging->pages->count - 1].entries, bytes)) {
			pages_add(paging->pages, (struct page){ files[i].path });
			bytes = 0;
		}
		paging->pages->items[paging->pages->count - 1].entries++;
		bytes += text_size(&files[i]);
	}
}

static bool still_holds(const struct content *base, const struct page *page,
			const struct file *files, size_t count)
{
	if (!page->listed)
		return true;
	SCOPED(str_drop) char *key = object_key(page->at);
	if (page->outdated || damage_covers(base->shunned, key))
		return false;
	const struct file *old = filelist_find(base->files, page->first);
	for (size_t i = 0; count == page->entries && i < count; i++)
		if (!file_equal(&old[i], &files[i]))
			return false;
	return count == page->entries;
}

static void plan_pages(struct paging *paging, const struct version *base)
{
	const struct filelist *files = paging->files;
	size_t uncut = 0;
	for (size_t i = 0, from = 0, to; base && i < base->pages.count; i++, from = to) {
		const struct page *page = &base->pages.items[i];
		to = i + 1 < base->pages.count ? filelist_lower_bound(files, page[1].first)
					       : files->count;
		if (!still_holds(paging->to->base, page, files->items + from, to - from))
			continue;
		cut(paging, uncut, from);
		pages_add(paging->pages, *page);
		uncut = to;
	}
	cut(paging, uncut, files->count);
}

static struct error *write_page(size_t index, void *arg)
{
	struct paging *paging = arg;
	struct page *page = &paging->pages->items[index];
	if (page->at)
		return NULL;
	const char *first = page->first;
	struct filelist stretch = { filelist_find(paging->files, first), page->entries };
	SCOPED(buffer_release) struct buffer object = { 0 };
	SCOPED(str_drop) char *name = deposit_new_name(paging->deposit, "", ".page");
	TRY(page_encode(paging->to->dataset, &stretch, &object, page));
	page->first = first;
	page->at = filelist_keep(&paging->pages->strings, name);
	return deposit_put(paging->deposit, name, (struct span){ object.data, object.size },
			   page->withheld, false);
}

struct error *paging_write(const struct layout_target *to, struct deposit *deposit,
			   const struct filelist *files, struct pages *out)
{
	const struct version *base = to->shares_base ? to->base->version : NULL;
	struct paging paging = { to, deposit, files, SMALLEST_AIM, out };
	uint64_t entries = files->count;
	for (size_t i = 0; base && i < base->pages.count; i++)
		entries += base->pages.items[i].listed ? 0 : base->pages.items[i].entries;
	if (entries > MAX_FILES)
		return filelist_too_long();
	if (entries == files->count && fits_in_manifest(files))
		return NULL;
	while (paging.aim < LARGEST_AIM && 2 * paging.aim * FEWEST_PAGES <= entries)
		paging.aim *= 2;
	plan_pages(&paging, base);
	return pool_for(out->count, LESSER(store_traits(deposit->store)->width, 16), write_page,
			&paging);
}

/*
 * The marker starts as a gzip file with flags that no reader accepts. Given plain text, Spark and
 * Polars would read it as a table of one row.
 */
struct error *marker_write(const struct layout_target *to, struct deposit *deposit)
{
	static const char text[] = "\x1f\x8b\x08\xff\nThe data of this version is not here. Get it "
				   "with 'dsver load', or see dsver-format(5).\n";
	SCOPED(str_drop) char *key = path_join(to->payload, MARKER);
	TRY(deposit_flush(deposit));
	TRY(to->may_write(to->arg));
	return store_put(to->dataset->store, key, text, sizeof(text) - 1, WRITE_DATA);
}

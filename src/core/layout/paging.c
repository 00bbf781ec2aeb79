#include "core/layout/paging.h"

#include "base/pool.h"
#include "core/pool/damage.h"
#include "core/version/manifest.h"

#define INLINE_ENTRIES 16
#define INLINE_BYTES (4 * KIB)
/* A change costs a new page, and each page costs a line in the manifest. These balance the two. */
#define FEWEST_PAGES 8
#define SMALLEST_AIM 32
#define LARGEST_AIM 1024
#define LONGEST_TEXT (MAX_PAGE_TEXT / 4)

struct paging {
	struct deposit *deposit;
	const struct filelist *files;
	const struct placing *placings;
	size_t aim;	     /* entries to a page; a power of two */
	struct pages *pages; /* a new page has no `at` until it is written */
};

static struct file entry_at(const struct paging *paging, size_t index)
{
	return filelist_placed(paging->files, paging->placings, &paging->files->items[index]);
}

/* An upper bound for an entry's bytes of JSON. A control character takes six. */
static size_t text_size(struct file file)
{
	const char *at = file.at.text ? file.at.text : "";
	return 256 + 6 * strlen(file.path) + strlen(at) * (strchr(at, '/') ? 6 : 1);
}

static bool fits_in_manifest(const struct paging *paging)
{
	size_t bytes = 0;
	for (size_t i = 0; i < paging->files->count && i < INLINE_ENTRIES; i++) {
		struct file file = entry_at(paging, i);
		bytes += strlen(file.path) + (file.at.text ? strlen(file.at.text) : 0);
	}
	return paging->files->count <= INLINE_ENTRIES && bytes <= INLINE_BYTES;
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
		bytes += text_size(entry_at(paging, i));
	}
}

static bool still_holds(const struct paging *paging, const struct content *base,
			const struct page *page, size_t from, size_t to)
{
	if (!page->listed)
		return true;
	if (to - from != page->entries || damage_covers_object(base->shunned, page->at))
		return false;
	const struct file *old = filelist_find(base->files, page->first);
	for (size_t i = from; i < to; i++) {
		struct file entry = entry_at(paging, i);
		if (!file_equal(old++, &entry))
			return false;
	}
	return true;
}

static void plan_pages(struct paging *paging, const struct content *base, const struct pages *old)
{
	const struct filelist *files = paging->files;
	size_t uncut = 0;
	for (size_t i = 0, from = 0, to; i < old->count; i++, from = to) {
		const struct page *page = &old->items[i];
		to = i + 1 < old->count ? filelist_lower_bound(files, page[1].first) : files->count;
		if (!still_holds(paging, base, page, from, to))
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
	SCOPED(filelist_release) struct filelist stretch = { 0 };
	for (size_t i = filelist_lower_bound(paging->files, first); stretch.count < page->entries;
	     i++)
		ARRAY_PUSH(&stretch, entry_at(paging, i));
	SCOPED(buffer_release) struct buffer object = { 0 };
	SCOPED(str_drop) char *name = deposit_new_name(paging->deposit, "", ".page");
	TRY(page_encode(paging->deposit->dataset, &stretch, &object, page));
	page->first = first;
	page->at = filelist_keep(&paging->pages->strings, name);
	return deposit_put(paging->deposit, name, &object, page->withheld, false);
}

struct error *paging_write(const struct layout_target *to, struct deposit *deposit,
			   struct record *manifest)
{
	const struct base *base = bases_first_shared(to->bases);
	const struct pages *old = base ? &base->content->version->pages : &(struct pages){ 0 };
	const struct filelist *files = &manifest->files;
	struct pages *out = &manifest->pages;
	struct paging paging = { deposit, files, manifest->placings, SMALLEST_AIM, out };
	uint64_t entries = files->count;
	for (size_t i = 0; i < old->count; i++)
		entries += old->items[i].listed ? 0 : old->items[i].entries;
	if (entries > MAX_FILES)
		return filelist_too_long();
	if (entries == files->count && fits_in_manifest(&paging))
		return NULL;
	while (paging.aim < LARGEST_AIM && 2 * paging.aim * FEWEST_PAGES <= entries)
		paging.aim *= 2;
	plan_pages(&paging, base ? base->content : NULL, old);
	return pool_for(out->count, LESSER(store_traits(deposit->store)->width, 16), write_page,
			&paging);
}

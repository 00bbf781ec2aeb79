#include "core/dataset/pages.h"

void pages_add(struct pages *pages, struct page page)
{
	page.first = filelist_keep(&pages->strings, page.first);
	page.at = filelist_keep(&pages->strings, page.at);
	ARRAY_PUSH(pages, page);
}

void pages_release(struct pages *pages)
{
	free(pages->items);
	filelist_release(&pages->strings);
	*pages = (struct pages){ 0 };
}

/* The last page that starts at or before the path. What comes before all belongs to the first. */
static size_t page_of(const struct pages *pages, const char *path)
{
	size_t next = STR_LOWER_BOUND(pages->items, pages->count, first, path);
	bool starts_there = next < pages->count && str_equal(pages->items[next].first, path);
	return starts_there || !next ? next : next - 1;
}

const struct page *pages_find(const struct pages *pages, const char *path)
{
	return pages->count ? &pages->items[page_of(pages, path)] : NULL;
}

void pages_want_path(struct pages *pages, const char *path)
{
	if (pages->count)
		pages->items[page_of(pages, path)].wanted = true;
}

void pages_want_prefix(struct pages *pages, const char *prefix)
{
	pages_want_path(pages, prefix);
	size_t at = page_of(pages, prefix);
	while (++at < pages->count && str_after(pages->items[at].first, prefix))
		pages->items[at].wanted = true;
}

unsigned pages_withheld(const struct pages *pages)
{
	unsigned withheld = 0;
	for (size_t i = 0; i < pages->count; i++)
		withheld |= pages->items[i].withheld;
	return withheld;
}

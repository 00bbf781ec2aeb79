/*
 * A long list of files is cut into pages, each an object of its own, so that versions can share the
 * stretches that did not change. This is what a manifest says of its pages.
 */
#pragma once

#include "core/dataset/filelist.h"

struct page {
	const char *first; /* its first path; the next page's first is past its last */
	const char *at;	   /* the name of the page's object */
	uint64_t size;	   /* of the object */
	struct hash hash;
	uint64_t entries;
	struct totals totals;
	unsigned withheld; /* by any of its entries */
	/* Every merge has to see a page with one of these, wherever the new files go. */
	bool has_index, has_decomposed_name;

	bool wanted;	/* see version_list_wanted() */
	bool listed;	/* its entries are among the version's files */
	bool lost;	/* it is damaged, and the listing has gone on without it */
	uint8_t layout; /* of the versions that name it */
};

/* Sorted by `first`. */
struct pages {
	struct page *items;
	size_t count, capacity;
	struct filelist strings;
	bool may_be_lost; /* a damaged page is no error */
};

/* Copies the page's strings. */
void pages_add(struct pages *pages, struct page page);
void pages_release(struct pages *pages);

/* The page on which a path would be, or NULL if there are no pages. */
const struct page *pages_find(const struct pages *pages, const char *path);
/* Wants the page on which a path would be, or the pages of all paths that start with a prefix. */
void pages_want_path(struct pages *pages, const char *path);
void pages_want_prefix(struct pages *pages, const char *prefix);

/* As filelist_withheld(), for the entries on all the pages. */
unsigned pages_withheld(const struct pages *pages);

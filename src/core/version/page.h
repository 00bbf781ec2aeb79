/* A page as an object: a record of files, in one zstd frame. */
#pragma once

#include "core/version/version.h"

/* A writer stays well within these, and a reader refuses more. */
#define MAX_PAGE_SIZE STORE_MAX_RANGE
#define MAX_PAGE_TEXT (16 * MIB)

/* Gives the addresses in a record of format 2 the kind that they have in this layout. */
void page_type_addresses(enum layout_id layout, struct filelist *files);

/* Describes the page too, all but its `at`. `files` is not empty. */
struct error *page_encode(const struct dataset *dataset, const struct filelist *files,
			  struct buffer *object, struct page *out) MUST_USE;
/* ERR_DAMAGED unless the object is just what `page` says. */
struct error *page_decode(const struct dataset *dataset, const struct page *page,
			  struct span object, struct filelist *out) MUST_USE;
/* The same, from the store. A missing page is damage too. */
struct error *page_read(struct dataset *dataset, const struct page *page, struct filelist *out)
	MUST_USE;

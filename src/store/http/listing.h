/*
 * The paged listing of an object store. A page is read whole before it is visited, so a retry
 * repeats nothing. A back end makes this the first member of its own struct.
 */
#pragma once

#include "store/backend.h"
#include "store/http/pager.h"

struct listing {
	struct backend *backend;
	const char *path;
	bool recursive;
	store_visit_fn *visit;
	void *arg;

	/* These hold during listing_run(). */
	const char *prefix; /* the path with a slash, or "" at the top */
	char *start;	    /* the whole name after which to begin, or NULL */
	unsigned page_size;
	struct pager pager;
	bool more;
	size_t visited;
};

/*
 * Calls `next_page` as often as the query needs. Each call fetches one page, and reports it through
 * the two functions below.
 */
struct error *listing_run(struct listing *listing, struct store_query *query, unsigned largest_page,
			  struct error *(*next_page)(struct listing *)) MUST_USE;
struct error *listing_goes_on(struct listing *listing, bool more, const char *token) MUST_USE;
struct error *listing_visit(struct listing *listing, const char *name,
			    const struct store_info *info) MUST_USE;

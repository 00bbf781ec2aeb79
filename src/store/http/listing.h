/*
 * An object store lists in batches. A batch is read whole before it is visited, so a retry
 * repeats nothing. A back end makes this the first member of its own struct.
 */
#pragma once

#include "store/backend.h"
#include "store/http/cursor.h"

struct listing_entry {
	char *name; /* below the listed prefix; a folder keeps any final slash that it came with */
	struct store_info info;
};

/* Starts zeroed. */
struct listing_batch {
	struct listing_entry *items;
	size_t count, capacity;
	bool truncated;
	char *next_token;
};

void listing_batch_release(struct listing_batch *batch);

struct listing {
	struct backend *backend;
	const char *path;
	bool recursive;
	store_visit_fn *visit;
	void *arg;

	/* These hold during listing_run(). */
	const char *prefix; /* the path with a slash, or "" at the top */
	char *start;	    /* the whole name after which to begin, or NULL */
	unsigned batch_size;
	struct cursor cursor;
	bool more;
	size_t visited;
};

/*
 * Calls `next_batch` as often as the query needs. Each call fetches one batch, and reports it
 * through the two functions below.
 */
struct error *listing_run(struct listing *listing, struct store_query *query,
			  unsigned largest_batch, struct error *(*next_batch)(struct listing *))
	MUST_USE;
struct error *listing_goes_on(struct listing *listing, bool more, const char *token) MUST_USE;
struct error *listing_visit(struct listing *listing, const char *name,
			    const struct store_info *info) MUST_USE;

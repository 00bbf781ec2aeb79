/* Reading many ranges of packs at once. Those that lie near each other take one request. */
#pragma once

#include "core/layout/packed/extent.h"

/* Zeroed, it is empty. It can be used again, and then keeps some of its memory. */
struct fetch {
	struct fetched {
		struct range range;
		struct span bytes;   /* empty if there is a problem */
		const char *problem; /* with the pack, such as "is missing"; or NULL */
	} * items;
	size_t count, capacity;

	struct {
		struct fetch_request *items;
		size_t count, capacity;
	} requests;
	struct buffer spare[2];
};

/* Returns its place among the items. */
size_t fetch_add(struct fetch *fetch, const struct range *range);
struct error *fetch_run(struct fetch *fetch, const struct dataset *dataset) MUST_USE;
void fetch_clear(struct fetch *fetch);
void fetch_release(struct fetch *fetch);

/* Reading many ranges of packs at once. Ranges that lie near each other take one request. */
#pragma once

#include "core/layout/packed/codec.h"
#include "core/layout/packed/hoard.h"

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
	const struct hoard *hoard; /* optional, and borrowed */
	bool keeps;		   /* the ranges go into the dataset's cache, if it has one */
	bool is_thrifty; /* of many tiny requests, most are not sent, and their ranges get a problem
			  */
};

/* Returns the range's place among the items. */
size_t fetch_add(struct fetch *fetch, const struct range *range);
struct error *fetch_run(struct fetch *fetch, const struct dataset *dataset) MUST_USE;
/* Makes the fetch as empty as a zeroed one, but keeps some of its memory. */
void fetch_clear(struct fetch *fetch);
void fetch_release(struct fetch *fetch);

/*
 * Puts the `size` bytes that some frames give at `out`. `anchor` is NULL unless they are a delta,
 * and is decoded into `scratch`. Returns the range that is at fault, or NULL.
 */
const struct fetched *fetched_decode(const struct fetched *frames, const struct fetched *anchor,
				     struct codec *codec, struct buffer *scratch, char *out,
				     size_t size);

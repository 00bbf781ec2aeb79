/* Reading many ranges of packs at once. Ranges that lie near each other take one request. */
#pragma once

#include "core/content/content.h"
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
	/* Only a few tiny requests are sent. The ranges of the others get a `problem`. */
	bool is_thrifty;
};

/* The places of an extent's ranges among the items. */
struct fetched_extent {
	size_t frames, anchor; /* the anchor's is 0 if there is none */
};

/* Returns the range's place among the items. */
size_t fetch_add(struct fetch *fetch, const struct range *range);
struct fetched_extent fetch_add_extent(struct fetch *fetch, const struct extent *extent);
struct error *fetch_run(struct fetch *fetch, const struct dataset *dataset) MUST_USE;
/* Removes the items, but keeps the settings and some of the memory. */
void fetch_clear(struct fetch *fetch);
void fetch_release(struct fetch *fetch);

/*
 * Puts the `size` bytes that an extent gives at `out`. A delta's anchor is decoded into `scratch`.
 * Returns the range that is at fault, or NULL.
 */
const struct fetched *fetch_decode(const struct fetch *fetch, struct fetched_extent extent,
				   struct codec *codec, struct buffer *scratch, char *out,
				   size_t size);

/* The error for a file that cannot be read. Records the damage of `object`, unless it is NULL. */
struct error *fetch_report_damage(const struct content *content, const struct file *file,
				  const char *object, const char *how);

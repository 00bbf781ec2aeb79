/* A few MiB of chunks. One thread turns each new chunk into a frame, whole or as a delta. */
#pragma once

#include "core/layout/packed/fetch.h"
#include "core/layout/packed/matcher.h"

struct batch_item {
	/* Set by the thread that cuts, as are the entry's size and landmark. */
	uint32_t likely; /* the base's chunk that it may be, or be an edit of; or NO_CHUNK */
	uint8_t withheld;
	const char *path; /* of the file, if this chunk is all of it */
	struct cut cut;

	/* Set by batch_encode(). */
	uint32_t number; /* in the stock */
	bool is_new;	 /* a new chunk has a frame, at the entry's offset in `frames` */
	struct toc_entry entry;
	uint32_t anchor;
};

struct batch {
	struct stock *stock;
	const struct dataset *dataset;
	const struct cutter *cutter; /* only for sketches */
	const struct matcher *matcher;
	struct batch_item *items;
	size_t count, capacity;
	struct buffer bytes; /* of the items, one after the other */
	struct buffer frames;
	size_t in_tensors; /* how many of the bytes are likely to be differences */

	struct fetch anchors;
	struct buffer anchor_bytes;
	struct codec codec;
};

/* Takes a struct batch. */
struct error *batch_encode(void *arg) MUST_USE;
/* Makes the batch empty, but keeps its memory. */
void batch_clear(struct batch *batch);
void batch_release(struct batch *batch);

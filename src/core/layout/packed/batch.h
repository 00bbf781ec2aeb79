/* A few MiB of chunks, which one thread turns into frames: for each a whole, a delta or none. */
#pragma once

#include "base/compress.h"
#include "core/layout/packed/fetch.h"
#include "core/layout/packed/stock.h"

struct batch_item {
	/* Given, with the entry's size and mark. */
	uint32_t likely; /* the base's chunk that it may be, or be an edit of; or NO_CHUNK */
	uint8_t withheld;

	/* Found. */
	uint32_t number; /* in the stock */
	bool is_new;	 /* then it has a frame, at the entry's offset among the batch's */
	struct toc_entry entry;
	uint32_t anchor;
};

struct batch {
	struct stock *stock;
	const struct dataset *dataset;
	struct batch_item *items;
	size_t count, capacity;
	struct buffer bytes; /* of the items, one after the other */
	struct buffer frames;

	struct fetch anchors;
	struct buffer anchor_bytes;
	struct compressor *compressor;
	struct decompressor *decompressor;
};

/* Takes a struct batch. */
struct error *batch_encode(void *arg);
void batch_clear(struct batch *batch);
void batch_release(struct batch *batch);

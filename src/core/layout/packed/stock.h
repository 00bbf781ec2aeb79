/*
 * The chunks that a writer knows, by number: those of its bases, those of the saves that it
 * resumes, and its own. All calls are thread-safe.
 */
#pragma once

#include <pthread.h>

#include "base/index.h"
#include "core/layout/packed/extent.h"
#include "core/layout/packed/toc.h"

#define NO_CHUNK UINT32_MAX

struct chunk {
	struct toc_entry entry;
	uint32_t pack;	 /* its number among the stock's */
	uint32_t anchor; /* NO_CHUNK unless it is a delta */
	/* A pack is as private as its files, so only equally private files share a chunk. */
	uint8_t withheld;
	bool usable;	  /* the new version may name it */
	bool is_gathered; /* naming it means copying it */
	bool is_resumed;  /* a suspended save has stored it */
};

struct chunk_numbers {
	uint32_t *items;
	size_t count, capacity;
};

struct stock {
	struct chunk *items;
	size_t count, capacity;
	struct strlist packs;
	struct index by_digest;
	pthread_mutex_t lock;
};

#define STOCK_EMPTY                               \
	{                                         \
		.lock = PTHREAD_MUTEX_INITIALIZER \
	}
void stock_release(struct stock *stock);

/* Returns the pack's number. */
uint32_t stock_add_pack(struct stock *stock, const char *name);
/* Numbers a pack's chunks in a row, and returns the first. stock_offer() makes a chunk usable. */
uint32_t stock_add_toc(struct stock *stock, uint32_t pack, const struct toc *toc,
		       unsigned withheld);
/* Passes over a frame that is no chunk, as zeros in a handover would match its digest. */
void stock_offer(struct stock *stock, uint32_t number);
/* A usable chunk with this digest, or NO_CHUNK. */
uint32_t stock_find(struct stock *stock, struct sha256 digest, unsigned withheld);

/*
 * Finds a usable chunk with this digest, and tries `likely` first. If there is none, adds the chunk
 * and returns true. The caller must then store the chunk, and call stock_place().
 */
bool stock_claim(struct stock *stock, struct sha256 digest, unsigned withheld, uint32_t likely,
		 uint32_t *out);
void stock_place(struct stock *stock, uint32_t number, const struct toc_entry *entry, uint32_t pack,
		 uint32_t anchor);

struct chunk stock_get(struct stock *stock, uint32_t number);
struct extent stock_extent(struct stock *stock, uint32_t number);

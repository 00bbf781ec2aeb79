/* Getting blocks: from memory, from the cache on disk, or from the store. Thread-safe. */
#pragma once

#include "core/content/blocks.h"

struct supply;
/* `cache_dir` may be NULL. */
struct error *supply_new(const char *cache_dir, uint64_t cache_size, struct supply **out) MUST_USE;
/* Both wait for what is being fetched ahead: all of it, or that of one content. */
void supply_free(struct supply *supply);
void supply_finish(struct supply *supply, const struct content *content);
/* For datasets to keep their pages and tables in. It lasts as long as the supply. */
struct object_memo *supply_memo(struct supply *supply);

/* Where some blocks come from. */
struct block_origin {
	struct supply *supply;
	struct content *content;
	struct sha256 dataset; /* keeps one dataset's blocks from ever standing in for another's */
};

struct block_origin supply_origin(struct supply *supply, struct content *content);

typedef void supply_fn(const struct block *block, const char *bytes, void *arg);

/* Lends the bytes of each block in turn. Sets `missed` if some were not even on their way. */
struct error *supply_get(const struct block_origin *origin, const struct blocks *blocks,
			 supply_fn *take, void *arg, bool *missed) MUST_USE;
/* The same for one block, but only if it is in memory. */
bool supply_peek(const struct block_origin *origin, const struct block *block, supply_fn *take,
		 void *arg);
/* Starts fetching blocks, if there is room. Their charts must last until supply_finish(). */
void supply_ahead(const struct block_origin *origin, const struct blocks *blocks);
/* For blocks that may be wrong. */
void supply_discard(const struct block_origin *origin, const struct blocks *blocks);

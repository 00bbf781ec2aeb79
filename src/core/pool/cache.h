/*
 * What a command remembers of a dataset's objects, so that it asks a distant store only once. An
 * object never changes, but it can rot, so only a command that writes keeps a cache, and only in
 * memory. The calls in objects.h and deposit.h use it unseen.
 */
#pragma once

#include "core/dataset/dataset.h"

/*
 * Gives the dataset, and its later clones, a cache until object_cache_end(). Returns NULL if the
 * dataset has one already, or is on local disk. No other thread may be using the dataset.
 */
struct object_cache *object_cache_start(struct dataset *dataset);
void object_cache_end(struct object_cache *cache);
DEFINE_DROP(object_cache_drop, struct object_cache, object_cache_end)

/* The rest is for this folder. These calls are thread-safe, and take NULL for no cache. */

size_t object_cache_bytes(struct object_cache *cache);
/* Both return false if the cache cannot answer. */
bool object_cache_read(struct object_cache *cache, const char *name, uint64_t offset, size_t length,
		       struct buffer *out);
bool object_cache_size(struct object_cache *cache, const char *name, uint64_t *size,
		       int64_t *modified);
/* The cache holds one range of an object, the longest that it was offered. */
void object_cache_keep(struct object_cache *cache, const char *name, uint64_t offset,
		       struct span bytes);
void object_cache_keep_size(struct object_cache *cache, const char *name, uint64_t size,
			    int64_t modified);

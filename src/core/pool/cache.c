#include "core/pool/cache.h"

#include <pthread.h>

#include "base/names.h"

#define LONGEST_RANGE (2 * MIB)
#define MOST_BYTES (32 * MIB)

struct cached {
	uint64_t size; /* of the object, or SIZE_UNKNOWN */
	int64_t modified;
	uint64_t offset;
	struct buffer bytes;
};

struct object_cache {
	struct dataset *dataset;
	struct cached *items;
	size_t count, capacity;
	struct names names;
	size_t bytes, next_to_go;
	pthread_mutex_t lock;
};

struct object_cache *object_cache_start(struct dataset *dataset)
{
	if (dataset->cache || store_traits(dataset->store)->local)
		return NULL;
	dataset->cache = NEW(struct object_cache);
	*dataset->cache = (struct object_cache){ dataset, .lock = PTHREAD_MUTEX_INITIALIZER };
	return dataset->cache;
}

void object_cache_end(struct object_cache *cache)
{
	cache->dataset->cache = NULL;
	for (size_t i = 0; i < cache->count; i++)
		buffer_release(&cache->items[i].bytes);
	free(cache->items);
	names_release(&cache->names);
	free(cache);
}

size_t object_cache_bytes(struct object_cache *cache)
{
	if (!cache)
		return 0;
	pthread_mutex_lock(&cache->lock);
	size_t bytes = cache->bytes;
	pthread_mutex_unlock(&cache->lock);
	return bytes;
}

/* Locks the cache, and gives the object's entry, which may be a new and empty one. */
static struct cached *lock_entry(struct object_cache *cache, const char *name)
{
	pthread_mutex_lock(&cache->lock);
	uint32_t number = names_add(&cache->names, name);
	if (number == cache->count)
		ARRAY_PUSH(cache, (struct cached){ SIZE_UNKNOWN });
	return &cache->items[number];
}

bool object_cache_read(struct object_cache *cache, const char *name, uint64_t offset, size_t length,
		       struct buffer *out)
{
	if (!cache)
		return false;
	const struct cached *cached = lock_entry(cache, name);
	uint64_t end = LESSER(offset + length, cached->size);
	bool has = cached->offset <= offset && offset < end &&
		   end <= cached->offset + cached->bytes.size;
	if (has)
		buffer_add(out, cached->bytes.data + (offset - cached->offset),
			   (size_t)(end - offset));
	pthread_mutex_unlock(&cache->lock);
	return has;
}

bool object_cache_size(struct object_cache *cache, const char *name, uint64_t *size,
		       int64_t *modified)
{
	if (!cache)
		return false;
	const struct cached *cached = lock_entry(cache, name);
	*size = cached->size;
	*modified = cached->modified;
	pthread_mutex_unlock(&cache->lock);
	return *size != SIZE_UNKNOWN;
}

static void forget_bytes(struct object_cache *cache, struct cached *cached)
{
	cache->bytes -= cached->bytes.size;
	buffer_release(&cached->bytes);
}

void object_cache_keep(struct object_cache *cache, const char *name, uint64_t offset,
		       struct span bytes)
{
	if (!cache || bytes.size > LONGEST_RANGE)
		return;
	struct cached *cached = lock_entry(cache, name);
	if (bytes.size > cached->bytes.size) {
		forget_bytes(cache, cached);
		while (cache->bytes + bytes.size > MOST_BYTES)
			forget_bytes(cache, &cache->items[cache->next_to_go++ % cache->count]);
		cached->offset = offset;
		buffer_add(&cached->bytes, bytes.data, bytes.size);
		cache->bytes += bytes.size;
	}
	pthread_mutex_unlock(&cache->lock);
}

void object_cache_keep_size(struct object_cache *cache, const char *name, uint64_t size,
			    int64_t modified)
{
	if (!cache)
		return;
	struct cached *cached = lock_entry(cache, name);
	cached->size = size;
	cached->modified = GREATER(cached->modified, modified);
	pthread_mutex_unlock(&cache->lock);
}

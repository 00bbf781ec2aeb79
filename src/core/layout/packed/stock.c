#include "core/layout/packed/stock.h"

void stock_release(struct stock *stock)
{
	free(stock->items);
	strlist_release(&stock->packs);
	index_release(&stock->by_digest);
}

uint32_t stock_add_pack(struct stock *stock, const char *name)
{
	pthread_mutex_lock(&stock->lock);
	uint32_t number = (uint32_t)stock->packs.count;
	strlist_add(&stock->packs, name);
	pthread_mutex_unlock(&stock->lock);
	return number;
}

uint32_t stock_add_toc(struct stock *stock, uint32_t pack, const struct toc *toc, unsigned withheld)
{
	pthread_mutex_lock(&stock->lock);
	uint32_t first = (uint32_t)stock->count;
	for (size_t i = 0; i < toc->count; i++)
		ARRAY_PUSH(stock,
			   (struct chunk){ toc->items[i], pack, NO_CHUNK, (uint8_t)withheld });
	pthread_mutex_unlock(&stock->lock);
	return first;
}

static bool serves_as(const struct chunk *chunk, const struct sha256 *digest, unsigned withheld)
{
	return chunk->usable && chunk->withheld == withheld &&
	       !memcmp(&chunk->entry.digest, digest, sizeof(*digest));
}

static uint32_t find(const struct stock *stock, const struct sha256 *digest, unsigned withheld)
{
	uint64_t hash = index_hash(digest, sizeof(*digest));
	const uint32_t *number;
	for (size_t tried = 0; (number = index_next(&stock->by_digest, hash, &tried));)
		if (serves_as(&stock->items[*number], digest, withheld))
			return *number;
	return NO_CHUNK;
}

static void make_usable(struct stock *stock, uint32_t number)
{
	struct chunk *chunk = &stock->items[number];
	const struct sha256 *digest = &chunk->entry.digest;
	if (find(stock, digest, chunk->withheld) == NO_CHUNK)
		index_add(&stock->by_digest, index_hash(digest, sizeof(*digest)), number);
	chunk->usable = true;
}

void stock_offer(struct stock *stock, uint32_t number)
{
	pthread_mutex_lock(&stock->lock);
	if (toc_is_chunk(&stock->items[number].entry))
		make_usable(stock, number);
	pthread_mutex_unlock(&stock->lock);
}

uint32_t stock_find(struct stock *stock, struct sha256 digest, unsigned withheld)
{
	pthread_mutex_lock(&stock->lock);
	uint32_t number = find(stock, &digest, withheld);
	pthread_mutex_unlock(&stock->lock);
	return number;
}

bool stock_claim(struct stock *stock, struct sha256 digest, unsigned withheld, uint32_t likely,
		 uint32_t *out)
{
	pthread_mutex_lock(&stock->lock);
	bool as_expected =
		likely != NO_CHUNK && serves_as(&stock->items[likely], &digest, withheld);
	*out = as_expected ? likely : find(stock, &digest, withheld);
	bool is_new = *out == NO_CHUNK;
	if (is_new) {
		*out = (uint32_t)stock->count;
		ARRAY_PUSH(stock, (struct chunk){ { digest },
						  .anchor = NO_CHUNK,
						  .withheld = (uint8_t)withheld });
		make_usable(stock, *out);
	}
	pthread_mutex_unlock(&stock->lock);
	return is_new;
}

void stock_place(struct stock *stock, uint32_t number, const struct toc_entry *entry, uint32_t pack,
		 uint32_t anchor)
{
	pthread_mutex_lock(&stock->lock);
	struct chunk *chunk = &stock->items[number];
	chunk->entry = *entry;
	chunk->pack = pack;
	chunk->anchor = anchor;
	pthread_mutex_unlock(&stock->lock);
}

struct chunk stock_get(struct stock *stock, uint32_t number)
{
	pthread_mutex_lock(&stock->lock);
	struct chunk chunk = stock->items[number];
	pthread_mutex_unlock(&stock->lock);
	return chunk;
}

static struct extent extent_of(const struct stock *stock, const struct chunk *chunk)
{
	return toc_extent(stock->packs.items[chunk->pack], &chunk->entry);
}

struct extent stock_extent(struct stock *stock, uint32_t number)
{
	pthread_mutex_lock(&stock->lock);
	const struct chunk *chunk = &stock->items[number];
	struct extent extent = extent_of(stock, chunk);
	if (chunk->anchor != NO_CHUNK)
		extent.anchor = extent_of(stock, &stock->items[chunk->anchor]).frames;
	pthread_mutex_unlock(&stock->lock);
	return extent;
}

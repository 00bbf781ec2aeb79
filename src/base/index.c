#include "base/index.h"

#include <xxhash.h>

struct index_slot {
	uint32_t hash; /* never 0, which marks a free slot */
	uint32_t item;
};

static uint32_t short_hash(uint64_t hash)
{
	return (uint32_t)hash ? (uint32_t)hash : 1;
}

static void place(struct index *index, struct index_slot slot)
{
	size_t at = slot.hash & (index->capacity - 1);
	while (index->slots[at].hash)
		at = (at + 1) & (index->capacity - 1);
	index->slots[at] = slot;
}

static void grow(struct index *index)
{
	struct index old = *index;
	index->capacity = GREATER(2 * old.capacity, 16);
	index->slots = memory_zeroed(index->capacity, sizeof(*index->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].hash)
			place(index, old.slots[i]);
	free(old.slots);
}

void index_add(struct index *index, uint64_t hash, uint32_t item)
{
	if (2 * ++index->count > index->capacity)
		grow(index);
	place(index, (struct index_slot){ short_hash(hash), item });
}

uint32_t *index_next(const struct index *index, uint64_t hash, size_t *tried)
{
	while (index->capacity) {
		struct index_slot *slot =
			&index->slots[(short_hash(hash) + (*tried)++) & (index->capacity - 1)];
		if (!slot->hash)
			break;
		if (slot->hash == short_hash(hash))
			return &slot->item;
	}
	return NULL;
}

void index_release(struct index *index)
{
	free(index->slots);
	*index = (struct index){ 0 };
}

uint64_t index_hash(const void *key, size_t size)
{
	static const char placed_at_random = 0;
	return XXH3_64bits_withSeed(key, size, (uintptr_t)&placed_at_random);
}

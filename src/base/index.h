/*
 * A hash table that finds items by their numbers in the caller's own array. It keeps no keys, so
 * the caller checks each candidate. That costs 16 to 32 bytes for an item.
 */
#pragma once

#include "base/memory.h"

/* Zeroed, it is empty. */
struct index {
	struct index_slot *slots;
	size_t count, capacity;
};

void index_add(struct index *index, uint64_t hash, uint32_t item);
/* The next candidate for a hash, which may be changed in place, or NULL. `tried` starts at 0. */
uint32_t *index_next(const struct index *index, uint64_t hash, size_t *tried);
void index_release(struct index *index);

/* Differs from run to run, so that nobody can prepare names that all collide. */
uint64_t index_hash(const void *key, size_t size);

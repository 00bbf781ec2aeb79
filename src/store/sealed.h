/*
 * A view of a store in which every file is an age file. Callers see the clear bytes and sizes. Each
 * file's header has the last part of its key, so no file can stand in for another. Bytes that fail
 * their check are ERR_DAMAGED. The view is for reading, writing and listing files. Folders,
 * copies and the like are for the store itself.
 *
 * A range that begins where a file was cut, or after that, is empty like any range past the end.
 */
#pragma once

#include "base/age/identity.h"
#include "store/store.h"

/* Borrows the identity. Without one, every read and write is ERR_DENIED. */
struct store *store_sealed(struct store *store, const struct identity *identity);
bool store_is_sealed(const struct store *store);

/* Convert between a file's sizes in the store and in the view. */
uint64_t sealed_size_of(const char *key, uint64_t clear);
uint64_t sealed_size_inside(const char *key, uint64_t stored);

/* The offsets in a file between which bytes have failed their check. */
struct hole {
	bool is_there; /* also if the file is only cut short, and `from` equals `to` */
	uint64_t from, to;
};

/* As store_read_range() for any store, but gives zeros for bytes that fail their check. */
struct error *store_read_around(struct store *store, const char *key, uint64_t offset,
				size_t length, struct buffer *out, struct hole *hole) MUST_USE;

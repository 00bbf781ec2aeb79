/* XXH3-128, the checksum of every file, which detects accidents. SHA-256 also detects forgery. */
#pragma once

#include "base/memory.h"
#include <stdint.h>

struct hash {
	unsigned char bytes[16]; /* big-endian, as xxh128sum prints them */
};

#define HASH_TEXT_SIZE 33

struct hasher;
struct hasher *hasher_new(void);
void hasher_add(struct hasher *hasher, const void *data, size_t size);
struct hash hasher_result(const struct hasher *hasher);
void hasher_free(struct hasher *hasher);
DEFINE_DROP(hasher_drop, struct hasher, hasher_free)
/*
 * A hasher's state as text. The text holds the last bytes that were hashed, in the clear. Restoring
 * gives NULL for any other text, and for a state that means something else to this machine's
 * libxxhash.
 */
char *hasher_save(const struct hasher *hasher);
struct hasher *hasher_restore(const char *text);

struct hash hash_of(const void *data, size_t size);
/* A shorter and faster hash. Unlike index_hash(), it is the same in every run. */
uint64_t hash_short(const void *data, size_t size);
bool hash_equal(struct hash a, struct hash b);
void hash_format(struct hash hash, char out[HASH_TEXT_SIZE]);
bool hash_parse(const char *text, struct hash *out);

struct sha256 {
	unsigned char bytes[32];
};

struct sha256 sha256_of(const void *data, size_t size);
bool sha256_parse(const char *text, struct sha256 *out);

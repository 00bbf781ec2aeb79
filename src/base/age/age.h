/* age files: a head, and then a payload in pieces that can each be checked and read by itself. */
#pragma once

#include "base/age/head.h"

#define PIECE_SIZE ((size_t)64 << 10)
#define SEALED_PIECE_SIZE (PIECE_SIZE + TAG_SIZE)

/* Convert between the sizes of a payload, clear and sealed. Neither has the head. */
uint64_t age_sealed_size(uint64_t clear);
uint64_t age_clear_size(uint64_t sealed);

/* The last piece is marked as such, so a file that is cut short does not open. */
bool age_open_piece(const struct key *payload, uint64_t number, bool is_last, struct span sealed,
		    void *out);

/*
 * Both own the stream that they are given, and borrow what the lock points to but for its name. The
 * source hands out only bytes that have passed their check, and otherwise fails as age_head_open().
 */
struct sink *age_sink(struct sink *to, struct age_lock lock);
struct source *age_source(struct source *from, struct age_lock lock);

/* Encrypt and decrypt bytes in memory, appending to `out`. Decrypting leaves no copy behind. */
struct error *age_encrypt(struct age_lock lock, struct span clear, struct buffer *out) MUST_USE;
struct error *age_decrypt(struct age_lock lock, struct span sealed, struct buffer *out) MUST_USE;
/* Replaces the bytes with their age file, and takes no second buffer for that. */
struct error *age_encrypt_in_place(struct age_lock lock, struct buffer *bytes) MUST_USE;

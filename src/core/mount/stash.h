/*
 * The cache on local disk, which outlives a mount and which several mounts may share. Each entry is
 * a file with a checksum, so whatever a kill or a bad disk has spoilt is merely not found.
 *
 * A full stash makes room by dropping what this mount has not used, oldest first. If it has used
 * everything within the last day, new entries are turned away. Dropping the least recently used
 * would leave an epoch that is larger than the stash with no hit at all.
 */
#pragma once

#include "base/hash.h"
#include "base/stream.h"

struct stash;
/* Makes the directory if need be, and refuses one that others could write to. */
struct error *stash_open(const char *dir, uint64_t limit, struct stash **out) MUST_USE;
void stash_free(struct stash *stash);
DEFINE_DROP(stash_drop, struct stash, stash_free)

/* These are thread-safe, and take NULL for no stash. A stash that fails is warned of, once. */

/* Replaces what `out` held. */
bool stash_get(struct stash *stash, struct sha256 key, struct buffer *out);
void stash_put(struct stash *stash, struct sha256 key, struct span bytes);
void stash_remove(struct stash *stash, struct sha256 key);

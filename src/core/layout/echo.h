/*
 * A stream can be read only once, so it cannot be hashed before it is sent. If an earlier run has
 * finished a large file at the same path, the stream is compared with that file's parts instead.
 */
#pragma once

#include "store/kept.h"

/*
 * A sink that passes nothing on while the bytes are those of the object's parts. Once they differ,
 * or it is finished, it fetches from the object what it has held back. Owns `to`, and borrows the
 * rest.
 */
struct sink *echo_sink(struct store *store, const char *key, const struct store_part *parts,
		       size_t count, struct sink *to);

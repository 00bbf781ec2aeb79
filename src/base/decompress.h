/* Undoing gzip, bzip2, xz, zstd or lz4. Damage, a bad checksum included, is ERR_DAMAGED. */
#pragma once

#include "base/stream.h"

/*
 * Gives a source that reads `from` decompressed, or NULL if a stream that begins with `start` is
 * not compressed. It borrows `from`, which still has to give those first bytes.
 */
struct source *decompress_source(struct source *from, struct span start);

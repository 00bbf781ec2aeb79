/*
 * Reading a tar file, compressed or not, or a zip file, through libarchive. Names keep their bytes,
 * and nothing here judges where they lead. What is wrong with the file itself is ERR_DAMAGED.
 */
#pragma once

#include "base/tar.h"

struct unpack_options {
	/* A zip file has its index at the end. It is read from here or, if NULL, from a copy. */
	const char *local_path;
	/* Of the names that the file does not mark as Unicode. NULL leaves them as they are. */
	const char *charset;
};

/* Borrows the source, and the options' strings. */
struct unpacker;
struct error *unpacker_open(struct source *from, struct unpack_options options,
			    struct unpacker **out) MUST_USE;
/*
 * The entry is valid until the next call. At a proper end, which includes that of the source, it
 * has no path.
 */
struct error *unpacker_next(struct unpacker *unpacker, struct tar_entry *out) MUST_USE;
/* The bytes of the current entry. Freeing this source does nothing. */
struct source *unpacker_source(struct unpacker *unpacker);
void unpacker_free(struct unpacker *unpacker);
DEFINE_DROP(unpacker_drop, struct unpacker, unpacker_free)

/* The bytes of a zip file, and what libarchive does not tell of them. Only unpack.c needs this. */
#pragma once

#include "base/scratch.h"
#include "base/str.h"

/* A zip file is read in any order: where it lies, or else in a copy. `fd` starts as -1. */
struct zip {
	int fd;
	struct scratch *copy;
	uint64_t size;
};

/* Opens the file where it lies. */
struct error *zip_open(struct zip *zip, const char *path) MUST_USE;
/* Replaces what `out` held. It gets fewer bytes only at the end of the file. */
struct error *zip_read(const struct zip *zip, uint64_t offset, size_t length, struct buffer *out)
	MUST_USE;
void zip_release(struct zip *zip);

/*
 * Is the zip file that libarchive would find the whole of this file, but for a stub? libarchive
 * searches back from the end, and takes whatever comes before its find for a stub. So a zip file
 * that is merely a member of a damaged archive could pass for the whole.
 */
bool zip_is_outermost(const struct zip *zip);

/* The names of an entry, byte for byte. The caller owns them. */
struct zip_name {
	char *path, *target; /* each is NULL if libarchive's is as good */
	bool is_unicode;     /* by the file's own word, and not just by the look of it */
};

/*
 * libarchive composes the names that are marked as UTF-8, and cannot be asked for the originals. So
 * this looks them up in the entry's own header. `position` is how far libarchive has read for the
 * entry with this path and link target.
 */
struct zip_name zip_name_find(const struct zip *zip, uint64_t position, const char *path,
			      const char *target);

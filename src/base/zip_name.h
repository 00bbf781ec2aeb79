/*
 * The names in a zip file, byte for byte. libarchive composes those that are marked as UTF-8, and
 * has no way to ask for the original, so this looks it up in the entry's own header.
 */
#pragma once

#include "base/memory.h"

struct zip_name {
	char *path, *target; /* each is NULL if libarchive's is as good */
	bool is_unicode;     /* by the file's own word, and not just by the look of it */
};

/* `position` is how far libarchive has read for the entry with this path and link target. */
struct zip_name zip_name_find(int fd, uint64_t position, const char *path, const char *target);

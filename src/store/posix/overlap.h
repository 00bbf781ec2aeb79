/*
 * On a mount a file is replaced in place, so two writers can leave a mixture of their bytes. Each
 * reads the file back, and the one that wrote last finds the mixture and starts again.
 */
#pragma once

#include "base/hash.h"
#include "base/stream.h"

/* What one writer has written. It starts zeroed. */
struct overlap_watch {
	struct hasher *all;
	uint64_t last_offset;
	size_t last_size;
	struct hash last;
};

void overlap_watch_release(struct overlap_watch *watch);
/* Tells of the bytes of one call of write(). */
void overlap_note(struct overlap_watch *watch, struct span bytes);
/* Call it once the file is closed. ERR_RESTART if the file is such a mixture. */
struct error *overlap_check(const struct overlap_watch *watch, const char *path) MUST_USE;

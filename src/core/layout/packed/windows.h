/*
 * The bytes of some packed files, in order, a few MiB at a time. The windows that come next are
 * fetched and decompressed meanwhile, each in a thread of its own.
 */
#pragma once

#include "base/compress.h"
#include "base/ring.h"
#include "core/layout/packed/fetch.h"

/* What one extent has given. */
struct piece {
	const struct file *file;
	bool starts_file;
	struct span bytes;
	char *damage;  /* why it has given nothing, or NULL */
	char *culprit; /* then the object that is at fault, if that is known */

	size_t frames, anchor; /* places in the fetch; the anchor's is 0 if there is none */
};

struct window {
	struct piece *items;
	size_t count, capacity;
	size_t files_ended; /* how many of all the files have ended, here or earlier */

	const struct dataset *dataset;
	struct fetch fetch;
	struct buffer bytes, anchor;
	struct decompressor *decompressor;
};

struct windows {
	const struct dataset *dataset;
	const struct file *const *files;
	size_t file_count;
	/* Only the extents that overlap this range of each file are read. The first starts there.
	 */
	uint64_t from, to, start;
	struct window *current; /* NULL before the first */

	struct window slots[RING_WIDEST];
	struct ring ring;

	/* How far the planning has come: the file, and an extent of it that is in no window yet. */
	size_t planned;
	struct extent_walk walk;
	struct extent next;
	uint64_t passed; /* the bytes of the file up to the end of `next` */
	bool walking, next_starts_file;
};

/* Borrows its arguments, and reads nothing yet. */
struct windows *windows_new(const struct dataset *dataset, const struct file *const files[],
			    size_t count);
/* Makes the next one current. Some file must not have ended yet. */
struct error *windows_advance(struct windows *windows) MUST_USE;
void windows_free(struct windows *windows);
DEFINE_DROP(windows_drop, struct windows, windows_free)

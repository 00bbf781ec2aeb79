/*
 * One edit changes all the bytes of a compressed file, so its versions share nothing. Undoing the
 * compression would make a load depend on a library's exact output. The user is told instead.
 */
#pragma once

#include "core/layout/layout.h"

#define OPAQUE_MAGIC_SIZE 6

enum compression opaque_sniff(struct span start);

/* What has become of a file's bytes. */
struct outlay {
	uint64_t whole;	 /* those that are neither shared nor deltas */
	uint64_t stored; /* what these have been compressed to */
};

/* Has a compressed file cost all its size, although the base has a file that it replaces? */
bool opaque_is_wasteful(const struct base *base, const struct filelist *fresh,
			const struct file *file, struct outlay outlay);

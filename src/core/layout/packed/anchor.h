/* An anchor outlives the version whose chunk it was, and then no file of ours has its bytes. */
#pragma once

#include "core/layout/packed/workshop.h"

struct lost_anchor {
	struct workshop *shop;
	const struct extent *delta;
	struct span chunk; /* what the delta has to give */
	const char *path;  /* of the file that has the chunk, at this offset */
	uint64_t offset;
};

/*
 * Looks in the sources: in other versions of the file, and then in any file. Replaces `bytes` with
 * the anchor, and `frame` with what fills its place in the pack. Leaves `bytes` empty if there is
 * none.
 */
struct error *anchor_find(const struct lost_anchor *lost, struct buffer *bytes,
			  struct buffer *frame) MUST_USE;

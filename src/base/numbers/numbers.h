/*
 * Compressing arrays of floats, in which zstd by itself sees little but noise. They are stored as
 * byte planes: of the numbers themselves, or of their differences from an earlier array.
 *
 * The result is a row of zstd frames. The first is skippable, and says how to undo the rest.
 * dsver-format(5) has the details.
 */
#pragma once

#include "base/compress.h"

/* The level at which planes are quick, and no larger than at zstd's own low levels. */
#define PLANE_LEVEL 0

/* Zeroed, it is ready. For one thread at a time. */
struct numbers_scratch {
	struct buffer values, planes, bands;
};

void numbers_scratch_release(struct numbers_scratch *scratch);

struct numbers {
	struct span bytes; /* not empty, and a whole number of numbers */
	unsigned width;	   /* 2, 4 or 8 */
};

/* Appends the frames. `anchor` is empty, or as long as the numbers. */
void numbers_encode(struct compressor *compressor, struct numbers_scratch *scratch,
		    struct numbers numbers, struct span anchor, int level, struct buffer *out);
/* What the frames say that they give; 0 if numbers_encode() has not made them. */
size_t numbers_stated_size(struct span frames);
/* False for damaged frames and for the wrong anchor. Takes memory by `size` alone. */
bool numbers_decode(struct decompressor *decompressor, struct numbers_scratch *scratch,
		    struct span frames, struct span anchor, void *out, size_t size);

/* Turning a chunk into frames and back: by zstd alone, or as numbers. For one thread at a time. */
#pragma once

#include "base/numbers/numbers.h"

/* zstd's default. It passes quickly over data that does not compress. */
#define CHUNK_LEVEL 3

/* Zeroed, it is ready. */
struct codec {
	struct compressor *compressor;
	struct decompressor *decompressor;
	struct numbers_scratch scratch;
};

void codec_release(struct codec *codec);

struct coding {
	unsigned width; /* of the numbers; 0 for zstd alone */
	int level;
};

static inline struct coding usual_coding(unsigned width)
{
	return (struct coding){ width, CHUNK_LEVEL };
}

/*
 * Appends the chunk's frames, and returns their length. `anchor` is empty unless they are to be a
 * delta. Appends nothing if the chunk cannot be numbers of that width, against that anchor.
 */
size_t codec_encode(struct codec *codec, struct coding coding, struct span chunk,
		    struct span anchor, struct buffer *out);
/* Appends the chunk whole, as numbers if that is smaller, and returns the width that it took. */
unsigned codec_encode_whole(struct codec *codec, unsigned width, struct span chunk,
			    struct buffer *out);

/* Both return false for damaged frames. The first is for any number of chunks, or one delta. */
bool codec_decode(struct codec *codec, struct span frames, struct span anchor, void *out,
		  size_t size);
/* For one whole chunk. Replaces what `out` held. */
bool codec_decode_anchor(struct codec *codec, struct span frames, struct buffer *out);
/* What the first chunk in the frames says that it gives, or SIZE_MAX. */
size_t codec_stated_size(struct span frames);

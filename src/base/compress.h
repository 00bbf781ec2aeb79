/*
 * Whole zstd frames, from memory to memory. Each frame states its size and ends with a checksum.
 * A context is for one thread at a time.
 */
#pragma once

#include "base/stream.h"

struct compressor;
struct compressor *compressor_new(void);
void compressor_free(struct compressor *compressor);
DEFINE_DROP(compressor_drop, struct compressor, compressor_free)

/* Appends one frame to `out`. It may refer to `prefix`, which is then needed to undo it. */
void compress_frame(struct compressor *compressor, struct span data, struct span prefix, int level,
		    struct buffer *out);
/*
 * Appends one frame for bytes that differ in how often they come, but seldom repeat in runs.
 * Looking for runs would only cost time and space. The frame has no checksum.
 */
void compress_symbols(struct compressor *compressor, struct span data, struct buffer *out);
/* Appends `size` bytes that a decompressor passes over. It cannot be done for 1 to 7 bytes. */
bool compress_pad(size_t size, struct buffer *out);

struct decompressor;
struct decompressor *decompressor_new(void);
void decompressor_free(struct decompressor *decompressor);
DEFINE_DROP(decompressor_drop, struct decompressor, decompressor_free)

/* The next two return false for damaged input, and take no more memory than they are allowed. */

/* Any number of frames, or one with a prefix, which must give exactly `size` bytes. */
bool decompress_exactly(struct decompressor *decompressor, struct span frames, struct span prefix,
			void *out, size_t size);
/* One frame of up to `limit` bytes. Replaces what `out` held. */
bool decompress_frame(struct decompressor *decompressor, struct span frame, size_t limit,
		      struct buffer *out);

/* What the first frame says that it gives, or SIZE_MAX. */
size_t decompress_stated_size(struct span frames);
/* The length of the first frame, with any padding that follows it; 0 if there is no frame. */
size_t decompress_frame_length(struct span frames);

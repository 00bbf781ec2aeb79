#include "base/compress.h"

#include <zstd.h>

struct compressor *compressor_new(void)
{
	return memory_check(ZSTD_createCCtx());
}

void compressor_free(struct compressor *compressor)
{
	ZSTD_freeCCtx((ZSTD_CCtx *)compressor);
}

static void add_frame(ZSTD_CCtx *context, struct span data, struct buffer *out)
{
	size_t room = ZSTD_compressBound(data.size);
	buffer_reserve(out, room);
	size_t size = ZSTD_compress2(context, out->data + out->size, room, data.data, data.size);
	/* With room for the worst case, it can fail only for lack of memory. */
	memory_check(ZSTD_isError(size) ? NULL : context);
	buffer_truncate(out, out->size + size);
	ZSTD_CCtx_reset(context, ZSTD_reset_parameters);
}

void compress_frame(struct compressor *compressor, struct span data, struct span prefix, int level,
		    struct buffer *out)
{
	ZSTD_CCtx *context = (ZSTD_CCtx *)compressor;
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_refPrefix(context, prefix.data, prefix.size);
	add_frame(context, data, out);
}

/* zstd's smallest table and longest match leave little but its Huffman coding. */
void compress_symbols(struct compressor *compressor, struct span data, struct buffer *out)
{
	ZSTD_CCtx *context = (ZSTD_CCtx *)compressor;
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, 6);
	ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, 7);
	add_frame(context, data, out);
}

#define SKIPPABLE_HEADER 8

bool compress_pad(size_t size, struct buffer *out)
{
	if (size < SKIPPABLE_HEADER || size > UINT32_MAX)
		return !size;
	size_t zeros = size - SKIPPABLE_HEADER;
	buffer_add_little(out, ZSTD_MAGIC_SKIPPABLE_START, 4);
	buffer_add_little(out, zeros, 4);
	buffer_reserve(out, zeros);
	memset(out->data + out->size, 0, zeros);
	buffer_truncate(out, out->size + zeros);
	return true;
}

struct decompressor *decompressor_new(void)
{
	return memory_check(ZSTD_createDCtx());
}

void decompressor_free(struct decompressor *decompressor)
{
	ZSTD_freeDCtx((ZSTD_DCtx *)decompressor);
}

bool decompress_exactly(struct decompressor *decompressor, struct span frames, struct span prefix,
			void *out, size_t size)
{
	ZSTD_DCtx *context = (ZSTD_DCtx *)decompressor;
	ZSTD_DCtx_reset(context, ZSTD_reset_session_and_parameters);
	if (prefix.size)
		ZSTD_DCtx_refPrefix(context, prefix.data, prefix.size);
	return ZSTD_decompressDCtx(context, out, size, frames.data, frames.size) == size;
}

bool decompress_frame(struct decompressor *decompressor, struct span frame, size_t limit,
		      struct buffer *out)
{
	unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);
	if (size > limit)
		return false;
	buffer_clear(out);
	buffer_reserve(out, (size_t)size);
	if (!decompress_exactly(decompressor, frame, (struct span){ 0 }, out->data, (size_t)size))
		return false;
	buffer_truncate(out, (size_t)size);
	return true;
}

size_t decompress_stated_size(struct span frames)
{
	unsigned long long size = ZSTD_getFrameContentSize(frames.data, frames.size);
	return size >= ZSTD_CONTENTSIZE_ERROR || size > SIZE_MAX ? SIZE_MAX : (size_t)size;
}

size_t decompress_frame_length(struct span frames)
{
	size_t length = 0;
	do {
		size_t more = ZSTD_findFrameCompressedSize((const char *)frames.data + length,
							   frames.size - length);
		if (ZSTD_isError(more))
			break;
		length += more;
	} while (!decompress_stated_size(
		(struct span){ (const char *)frames.data + length, frames.size - length }));
	return length;
}

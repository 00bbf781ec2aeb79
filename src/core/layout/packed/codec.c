#include "core/layout/packed/codec.h"

#include "base/numbers/sample.h"
#include "core/layout/packed/extent.h"

/* Up to this size, the frames' own headers may outweigh what planes gain. */
#define ALWAYS_TRIED (8 * KIB)

void codec_release(struct codec *codec)
{
	compressor_drop(&codec->compressor);
	decompressor_drop(&codec->decompressor);
	numbers_scratch_release(&codec->scratch);
}

size_t codec_encode(struct codec *codec, struct coding coding, struct span chunk,
		    struct span anchor, struct buffer *out)
{
	size_t start = out->size;
	if (!codec->compressor)
		codec->compressor = compressor_new();
	if (!coding.width)
		compress_frame(codec->compressor, chunk, anchor, coding.level, out);
	else if (chunk.size && chunk.size % coding.width == 0 &&
		 (!anchor.size || anchor.size == chunk.size))
		numbers_encode(codec->compressor, &codec->scratch,
			       (struct numbers){ chunk, coding.width }, anchor,
			       coding.level == CHUNK_LEVEL ? PLANE_LEVEL : coding.level, out);
	return out->size - start;
}

unsigned codec_encode_whole(struct codec *codec, unsigned width, struct span chunk,
			    struct buffer *out)
{
	const struct span none = { 0 };
	size_t start = out->size;
	size_t planes = width ? codec_encode(codec, usual_coding(width), chunk, none, out) : 0;
	if (planes && planes < chunk.size && chunk.size > ALWAYS_TRIED && !sample_repeats(chunk))
		return width;
	size_t plain = codec_encode(codec, usual_coding(0), chunk, none, out);
	if (planes && plain <= planes)
		memmove(out->data + start, out->data + start + planes, plain);
	bool takes_planes = planes && planes < plain;
	buffer_truncate(out, start + (takes_planes ? planes : plain));
	return takes_planes ? width : 0;
}

bool codec_decode(struct codec *codec, struct span frames, struct span anchor, void *out,
		  size_t size)
{
	if (!codec->decompressor)
		codec->decompressor = decompressor_new();
	/* zstd would pass over a damaged header of numbers, and give the planes for the chunk. */
	if (decompress_stated_size(frames))
		return decompress_exactly(codec->decompressor, frames, anchor, out, size);
	return numbers_decode(codec->decompressor, &codec->scratch, frames, anchor, out, size);
}

size_t codec_stated_size(struct span frames)
{
	size_t size = numbers_stated_size(frames);
	return size ? size : decompress_stated_size(frames);
}

bool codec_decode_anchor(struct codec *codec, struct span frames, struct buffer *out)
{
	size_t size = codec_stated_size(frames);
	buffer_clear(out);
	if (!size || size > MAX_EXTENT_SIZE)
		return false;
	buffer_reserve(out, size);
	bool is_sound = codec_decode(codec, frames, (struct span){ 0 }, out->data, size);
	buffer_truncate(out, is_sound ? size : 0);
	return is_sound;
}

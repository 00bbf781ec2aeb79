/* Making frames anew for a place that another release of zstd has filled. */
#include "core/layout/packed/refit.h"
#include "core/layout/packed/cutter.h"
#include "unit/datasets.h"

static struct buffer table(size_t size)
{
	struct buffer text = { 0 };
	for (uint64_t row = 0; text.size < size; row++)
		buffer_format(&text, "%u,name %u\n", (unsigned)row,
			      (unsigned)(hash_short(&row, sizeof(row)) % 1000));
	return text;
}

static void expect_gives(struct span frames, struct span data)
{
	SCOPED(decompressor_drop) struct decompressor *decompressor = decompressor_new();
	SCOPED(codec_release) struct codec codec = { 0 };
	SCOPED(memory_drop) char *out = memory_zeroed(data.size, 1);
	ck_assert(decompress_exactly(decompressor, frames, (struct span){ 0 }, out, data.size));
	ck_assert_mem_eq(out, data.data, data.size);
}

TEST(a_frame_fills_a_place_that_is_a_little_shorter_or_longer)
{
	SCOPED(compressor_drop) struct compressor *compressor = compressor_new();
	SCOPED(codec_release) struct codec codec = { 0 };
	SCOPED(buffer_release) struct buffer text = table(20 * KIB), frame = { 0 };
	struct span none = { 0 };
	compress_frame(compressor, buffer_span(&text), none, CHUNK_LEVEL, &frame);
	for (size_t usual = frame.size, room = usual - 3; room < usual + 10; room++) {
		buffer_clear(&frame);
		ck_assert(refit_frame(&codec, usual_coding(0), buffer_span(&text), none, room,
				      &frame));
		ck_assert_uint_eq(frame.size, room);
		ck_assert_uint_eq(decompress_frame_length(buffer_span(&frame)), room);
		expect_gives(buffer_span(&frame), buffer_span(&text));
	}
	buffer_clear(&frame);
	ck_assert(!refit_frame(&codec, usual_coding(0), buffer_span(&text), none, 100, &frame));
	ck_assert_uint_eq(frame.size, 0);
}

TEST(chunks_of_other_lengths_end_where_extents_need_them_to)
{
	SCOPED(compressor_drop) struct compressor *compressor = compressor_new();
	SCOPED(codec_release) struct codec codec = { 0 };
	SCOPED(buffer_release) struct buffer text = table(700 * KIB), old = { 0 }, new = { 0 };
	struct cutter cutter;
	uint32_t ends[2] = { 0 };
	size_t split = 0;
	cutter_start(&cutter, NULL);
	for (size_t at = 0, size, chunks = 0; at < text.size; at += size) {
		size = cutter_scan(&cutter, (struct span){ text.data + at, text.size - at },
				   &(uint64_t){ 0 });
		compress_frame(compressor, (struct span){ text.data + at, size },
			       (struct span){ 0 }, 5, &old);
		ends[1] = (uint32_t)old.size;
		if (++chunks == 2) {
			ends[0] = ends[1];
			split = at + size;
		}
	}
	ck_assert_uint_lt(ends[0], ends[1]);
	ck_assert(refit_chunks(&codec, NULL, buffer_span(&text), ends, 2, &new));
	ck_assert_uint_eq(new.size, old.size);
	expect_gives((struct span){ new.data, ends[0] }, (struct span){ text.data, split });
	expect_gives(buffer_span(&new), buffer_span(&text));
}

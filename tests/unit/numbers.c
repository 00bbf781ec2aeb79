/* Arrays of numbers come back bit for bit, or not at all. */
#include "base/hash.h"
#include "core/layout/packed/codec.h"
#include "core/layout/packed/extent.h"
#include "unit/unit.h"

static const unsigned widths[] = { 2, 4, 8 };
static const struct span none;

enum pattern {
	NOISE,
	WEIGHTS,
	SPECIALS,
	ZEROS,
	PATTERNS
};

static uint64_t chance(uint64_t seed, uint64_t index)
{
	const uint64_t both[] = { seed, index };
	return hash_short(both, sizeof(both));
}

/* Zeros, denormals, infinities and NaNs with payloads, of both signs. */
static uint64_t special(uint64_t luck, unsigned width)
{
	unsigned fraction_bits = width == 8 ? 52 : width == 4 ? 23 : luck & 16 ? 10 : 7;
	uint64_t sign = 1ULL << (8 * width - 1), full = (1ULL << fraction_bits) - 1;
	const uint64_t fractions[] = { 0, 1, full, luck >> 8 & full };
	return (luck & 4 ? sign : 0) | (luck & 8 ? (sign - 1) & ~full : 0) | fractions[luck & 3];
}

/* Of a few exponents. The seed changes only the lowest bits, as a step of training does. */
static uint64_t weight(uint64_t luck, size_t index, unsigned width)
{
	uint64_t bits = (chance(0, index) & 0x83FFFFFFFFFFFFFF) | 0x3800000000000000;
	return (bits >> (64 - 8 * width)) + luck % 7 - 3;
}

/* The numbers end where their memory does, so that a sanitizer sees any overrun. */
struct array {
	char *memory;
	struct span bytes;
};

static struct array array_of(enum pattern pattern, unsigned width, size_t count, uint64_t seed)
{
	size_t skew = chance(seed, count) % 8;
	char *memory = memory_zeroed(skew + count * width, 1);
	for (size_t i = 0; i < count; i++) {
		uint64_t luck = chance(seed, i);
		const uint64_t values[] = { luck, weight(luck, i, width), special(luck, width), 0 };
		for (size_t byte = 0; byte < width; byte++)
			memory[skew + i * width + byte] = (char)(values[pattern] >> 8 * byte);
	}
	return (struct array){ memory, { memory + skew, count * width } };
}

static void array_release(struct array *array)
{
	free(array->memory);
}

enum outcome {
	REFUSED,
	SAME,
	WRONG
};

static enum outcome decode(struct codec *codec, struct span frames, struct span anchor,
			   struct span expected)
{
	SCOPED(memory_drop) char *out = memory_zeroed(expected.size + 1, 1);
	if (!codec_decode(codec, frames, anchor, out + 1, expected.size))
		return REFUSED;
	return memcmp(out + 1, expected.data, expected.size) ? WRONG : SAME;
}

static bool comes_back(struct codec *codec, struct coding coding, struct span data,
		       struct span anchor)
{
	SCOPED(buffer_release) struct buffer frames = { 0 };
	return codec_encode(codec, coding, data, anchor, &frames) &&
	       numbers_stated_size(buffer_span(&frames)) == data.size &&
	       decode(codec, buffer_span(&frames), anchor, data) == SAME;
}

TEST_LOOP(any_bits_come_back_alone_and_against_any_anchor, (int)COUNT_OF(widths) * PATTERNS)
{
	SCOPED(codec_release) struct codec codec = { 0 };
	static const size_t large[] = { 255, 767, 768, 769, 1537, 8191, 40001 };
	unsigned width = widths[_i / PATTERNS];
	for (size_t turn = 0; turn < 70 + COUNT_OF(large); turn++) {
		size_t count = turn < 70 ? turn + 1 : large[turn - 70];
		struct coding coding = { width, turn % 5 ? CHUNK_LEVEL : 1 };
		SCOPED(array_release) struct array data = array_of(_i % PATTERNS, width, count, 1);
		ck_assert_msg(comes_back(&codec, coding, data.bytes, none), "%zu alone", count);
		for (enum pattern other = 0; other < PATTERNS; other++) {
			SCOPED(array_release)
			struct array anchor = array_of(other, width, count, 2);
			ck_assert_msg(comes_back(&codec, coding, data.bytes, anchor.bytes),
				      "%zu against pattern %d", count, other);
		}
	}
}

TEST_LOOP(a_whole_chunk_takes_the_smaller_form, (int)COUNT_OF(widths) * PATTERNS)
{
	SCOPED(codec_release) struct codec codec = { 0 };
	unsigned width = widths[_i / PATTERNS];
	enum pattern pattern = _i % PATTERNS;
	SCOPED(array_release) struct array data = array_of(pattern, width, 9000, 1);
	const size_t sizes[] = { 1, width, 1001, 4096, data.bytes.size - 1, data.bytes.size };
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		SCOPED(buffer_release) struct buffer frames = { 0 }, plain = { 0 }, back = { 0 };
		struct span chunk = { data.bytes.data, sizes[i] };
		unsigned taken = codec_encode_whole(&codec, width, chunk, &frames);
		ck_assert_uint_le(frames.size,
				  codec_encode(&codec, usual_coding(0), chunk, none, &plain));
		ck_assert_int_eq(taken != 0, numbers_stated_size(buffer_span(&frames)) != 0);
		if (pattern == WEIGHTS && chunk.size == data.bytes.size)
			ck_assert_uint_eq(taken, width);
		ck_assert(codec_decode_anchor(&codec, buffer_span(&frames), &back));
		ck_assert(back.size == chunk.size && !memcmp(back.data, chunk.data, chunk.size));
	}
}

TEST_LOOP(a_wrong_anchor_or_size_is_refused, (int)COUNT_OF(widths))
{
	SCOPED(codec_release) struct codec codec = { 0 };
	SCOPED(buffer_release) struct buffer delta = { 0 }, anchor = { 0 };
	unsigned width = widths[_i];
	SCOPED(array_release) struct array new = array_of(WEIGHTS, width, 500, 1);
	SCOPED(array_release) struct array old = array_of(WEIGHTS, width, 500, 2);
	codec_encode(&codec, usual_coding(width), new.bytes, old.bytes, &delta);
	struct span frames = buffer_span(&delta);
	ck_assert_uint_lt(frames.size, new.bytes.size / 2);
	buffer_add(&anchor, old.bytes.data, old.bytes.size);
	for (size_t i = 0; i < anchor.size; i++) {
		((unsigned char *)anchor.data)[i] ^= (unsigned char)(1 << i % 7);
		ck_assert_int_eq(decode(&codec, frames, buffer_span(&anchor), new.bytes), REFUSED);
		((unsigned char *)anchor.data)[i] ^= (unsigned char)(1 << i % 7);
	}
	struct span shorter = { anchor.data, anchor.size - width };
	ck_assert_int_eq(decode(&codec, frames, none, new.bytes), REFUSED);
	ck_assert_int_eq(decode(&codec, frames, shorter, new.bytes), REFUSED);
	ck_assert_int_eq(decode(&codec, frames, shorter, shorter), REFUSED);
	ck_assert_int_eq(decode(&codec, frames, buffer_span(&anchor), new.bytes), SAME);
}

/* A few bits say nothing, such as the bands of numbers that have no anchor. */
TEST_LOOP(damaged_frames_never_give_other_bytes, (int)COUNT_OF(widths) * 2)
{
	SCOPED(codec_release) struct codec codec = { 0 };
	SCOPED(buffer_release) struct buffer frames = { 0 };
	unsigned width = widths[_i / 2];
	SCOPED(array_release) struct array new = array_of(WEIGHTS, width, 2000 / width, 1);
	SCOPED(array_release) struct array old = array_of(WEIGHTS, width, 2000 / width, 2);
	struct span anchor = _i % 2 ? old.bytes : none;
	codec_encode(&codec, usual_coding(width), new.bytes, anchor, &frames);
	size_t flipped[WRONG + 1] = { 0 }, cut_short[WRONG + 1] = { 0 };
	for (size_t i = 0; i < frames.size; i++) {
		for (unsigned bit = 0; bit < 8; bit++) {
			((unsigned char *)frames.data)[i] ^= (unsigned char)(1U << bit);
			flipped[decode(&codec, buffer_span(&frames), anchor, new.bytes)]++;
			((unsigned char *)frames.data)[i] ^= (unsigned char)(1U << bit);
		}
		cut_short[decode(&codec, (struct span){ frames.data, i }, anchor, new.bytes)]++;
	}
	ck_assert_uint_eq(flipped[WRONG], 0);
	ck_assert_uint_lt(flipped[SAME], flipped[REFUSED] / 20);
	ck_assert_uint_eq(cut_short[REFUSED], frames.size);
}

TEST(an_extent_keeps_the_widths_of_its_ranges)
{
	static const struct {
		const char *row;
		uint32_t frames, anchor;
	} good[] = {
		{ "t.0.pack 0 19 64", 0, 0 },
		{ "t.0.pack 0 19:2 64", 2, 0 },
		{ "t.1.pack 5 20:4 64 t.0.pack 0 19:8", 4, 8 },
		{ "t.1.pack 5 20 64 t.0.pack 0 19:4", 0, 4 },
		{ "t.2.list 0 30:8 5000000", 8, 0 },
	};
	for (size_t i = 0; i < COUNT_OF(good); i++) {
		SCOPED(buffer_release) struct buffer again = { 0 };
		struct extent extent;
		ck_assert_msg(extent_parse(&(const char *){ good[i].row }, &extent), "%s",
			      good[i].row);
		ck_assert_uint_eq(extent.frames.width, good[i].frames);
		ck_assert_uint_eq(extent.anchor.width, good[i].anchor);
		ck_assert_uint_eq(extents_first_width(good[i].row),
				  good[i].frames ?: good[i].anchor);
		extent_append(&again, &extent);
		ck_assert_str_eq(again.data, good[i].row);
	}
	static const char *const bad[] = { "", "0", "1", "3", "16", "22", "-2", "x", "2:2", " 2" };
	for (size_t i = 0; i < 2 * COUNT_OF(bad); i++) {
		SCOPED(str_drop)
		char *row = i % 2 ? str_format("t.0.pack 0 19:%s 64", bad[i / 2])
				  : str_format("t.1.pack 5 20 64 t.0.pack 0 19:%s", bad[i / 2]);
		ck_assert_msg(!extent_parse(&(const char *){ row }, &(struct extent){ 0 }), "%s",
			      row);
	}
}

TEST(checkpoints_are_in_the_order_of_their_numbers)
{
	static const char *const ordered[] = {
		"",
		"2",
		"10",
		"99999999999999999999",
		"100000000000000000000",
		"e-",
		"e-9",
		"e-9/a",
		"e-9/s-2",
		"e-9/s-11",
		"e-10",
		"e-10/s-1",
		"e-11",
		"e-last",
		"f-1",
	};
	for (size_t i = 0; i < COUNT_OF(ordered); i++) {
		for (size_t j = 0; j < COUNT_OF(ordered); j++) {
			int order = str_compare_numbered(ordered[i], ordered[j]);
			ck_assert_msg((order > 0) == (i > j) && (order < 0) == (i < j), "%s and %s",
				      ordered[i], ordered[j]);
		}
	}
}

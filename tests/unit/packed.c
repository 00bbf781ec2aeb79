/* The parts of the packed layout: cuts, extents, tables of contents, and deltas. */
#include "core/dataset/series.h"
#include "core/layout/packed/cutter.h"
#include "core/layout/packed/extent.h"
#include "core/layout/packed/resumed.h"
#include "core/layout/packed/toc.h"
#include "core/pool/cache.h"
#include "unit/datasets.h"

/* Each cut as its distance from the end, so that an insertion at the start changes none. */
static struct strlist find_cuts(const struct buffer *bytes, size_t most_at_once)
{
	struct strlist cuts = { 0 };
	struct cutter cutter;
	cutter_start(&cutter, NULL);
	for (size_t at = 0, start = 0; at < bytes->size;) {
		uint64_t ending;
		struct span span = { bytes->data + at, LESSER(most_at_once, bytes->size - at) };
		at += cutter_scan(&cutter, span, &ending);
		ck_assert_uint_le(at - start, LARGEST_CHUNK);
		if (!ending)
			continue;
		strlist_take(&cuts, str_format("%zu", bytes->size - at));
		start = at;
	}
	strlist_sort(&cuts);
	return cuts;
}

static size_t count_common(const struct strlist *one, const struct strlist *other)
{
	size_t common = 0;
	for (size_t i = 0; i < one->count; i++)
		common += strlist_find(other, one->items[i]) >= 0;
	return common;
}

TEST(cuts_depend_on_the_bytes_and_not_on_how_they_arrive)
{
	SCOPED(buffer_release) struct buffer bytes = noise(1, 4 * MIB);
	SCOPED(strlist_release)
	struct strlist whole = find_cuts(&bytes, SIZE_MAX), dribbled = find_cuts(&bytes, 1021);
	ck_assert_uint_ge(whole.count, 16);
	ck_assert(dribbled.count == whole.count && count_common(&whole, &dribbled) == whole.count);
}

TEST(an_insertion_moves_only_the_cuts_near_it)
{
	SCOPED(buffer_release) struct buffer bytes = noise(1, 4 * MIB), longer = noise(2, 777);
	buffer_add(&longer, bytes.data, bytes.size);
	SCOPED(strlist_release)
	struct strlist before = find_cuts(&bytes, SIZE_MAX), after = find_cuts(&longer, SIZE_MAX);
	ck_assert_uint_ge(count_common(&before, &after) + 2, before.count);
}

TEST(bytes_that_never_ask_for_a_cut_are_cut_at_the_largest_size)
{
	SCOPED(memory_drop) char *zeros = memory_zeroed(4, LARGEST_CHUNK);
	SCOPED(strlist_release)
	struct strlist cuts = find_cuts(&(struct buffer){ zeros, 4 * LARGEST_CHUNK }, SIZE_MAX);
	ck_assert_uint_eq(cuts.count, 4);
}

TEST(a_row_of_extents_comes_back_as_it_was)
{
	static const struct extent extents[] = {
		{ { "a.0.pack", 0, 10 }, .size = 20 },
		{ { "b.1.pack", 7, 3 }, { "a.0.pack", 10, 5 }, MAX_EXTENT_SIZE },
		{ { "b.2.list", 0, 99 }, .size = (uint64_t)1 << 40 },
	};
	SCOPED(buffer_release) struct buffer row = { 0 };
	for (size_t i = 0; i < COUNT_OF(extents); i++)
		extent_append(&row, &extents[i]);
	const char *rest = buffer_text(&row);
	for (size_t i = 0; i < COUNT_OF(extents); i++) {
		struct extent extent;
		ck_assert(extent_parse(&rest, &extent));
		ck_assert_mem_eq(&extent.frames, &extents[i].frames, sizeof(struct range));
		ck_assert_mem_eq(&extent.anchor, &extents[i].anchor, sizeof(struct range));
		ck_assert_uint_eq(extent.size, extents[i].size);
	}
	ck_assert_str_eq(rest, "");
}

static const char *const bad_rows[] = {
	"a.0.pack 0 10",	   "a.0.pack 0 0 5",
	"a.0.pack 0 10 0",	   "a.0.pack 0 10 4194305",
	"a.0.pack 4294967295 1 1", "a.0.page 0 10 5",
	"../a.0.pack 0 10 5",	   "a.0.pack 0 10 5 b.1.list 0 1",
	"a.0.pack 0 10 5;",
};

TEST_LOOP(a_malformed_extent_is_refused, (int)COUNT_OF(bad_rows))
{
	const char *row = bad_rows[_i];
	ck_assert(!extent_parse(&row, &(struct extent){ 0 }));
}

#define FRAME_SIZE 40

static struct buffer pack_of_one_frame(void)
{
	struct buffer pack = noise(3, FRAME_SIZE);
	SCOPED(toc_release) struct toc toc = { 0 };
	ARRAY_PUSH(&toc, (struct toc_entry){
				 .checksum = toc_checksum((struct span){ pack.data, pack.size }),
				 .length = FRAME_SIZE,
				 .size = 100,
				 .age = 2 });
	toc_encode(&toc, "a.0.pack", &pack);
	return pack;
}

TEST(a_table_of_contents_tells_its_frames_and_its_packs_name)
{
	SCOPED(buffer_release) struct buffer pack = pack_of_one_frame();
	SCOPED(toc_release) struct toc toc = { 0 };
	ck_assert(toc_decode((struct span){ pack.data, pack.size }, pack.size, &toc));
	ck_assert(toc.items[0].length == FRAME_SIZE && toc.items[0].size == 100 &&
		  toc.items[0].age == 2);
	ck_assert_int_eq(toc_check_label(&toc, "a.0.pack"), TOC_OWN_LABEL);
	ck_assert_int_eq(toc_check_label(&toc, "a.1.pack"), TOC_OTHER_LABEL);
}

TEST(no_byte_of_a_pack_can_change_unnoticed)
{
	SCOPED(buffer_release) struct buffer pack = pack_of_one_frame();
	struct span span = { pack.data, pack.size };
	for (size_t at = 0; at < pack.size; at++) {
		SCOPED(toc_release) struct toc toc = { 0 };
		pack.data[at] ^= 4;
		bool is_whole = toc_decode(span, pack.size, &toc);
		for (size_t i = 0; i < toc.count; i++)
			is_whole &= toc_matches(&toc.items[i], span);
		ck_assert_msg(!is_whole, "byte %zu", at);
		pack.data[at] ^= 4;
	}
}

TEST(an_edited_chunk_is_a_small_delta_on_the_chunk_that_it_was)
{
	SCOPED(dataset_drop) struct dataset *dataset = scratch_dataset();
	SCOPED(store_drop) struct store *dir = scratch_dir();
	SCOPED(buffer_release) struct buffer bytes = noise(4, 2 * MIB);
	put_bytes(dir, "file", &bytes);
	SCOPED(version_release) struct version first = save_dir(dataset, dir, "packed");
	bytes.data[MIB] ^= 1;
	put_bytes(dir, "file", &bytes);
	SCOPED(version_release) struct version second = save_dir(dataset, dir, "packed");

	size_t deltas = 0, new_bytes = 0;
	for (const char *row = address_as(second.files.items->at, ADDRESS_EXTENTS); *row;) {
		struct extent extent;
		ck_assert(extent_parse(&row, &extent));
		deltas += extent.anchor.length > 0;
		new_bytes += strstr(first.files.items->at.text, extent.frames.object)
				     ? 0
				     : extent.frames.length;
	}
	ck_assert_uint_eq(deltas, 1);
	ck_assert_uint_lt(new_bytes, 200);
}

/* Taking up the packs of a suspended save */

static struct sha256 digest_of_text(const char *text)
{
	return sha256_of(text, strlen(text));
}

/* The frames are their own text, as a rerun checks them against the table but decodes none. */
static void add_frame(struct toc *toc, const char *text, uint32_t age, struct buffer *pack)
{
	struct span frame = { text, strlen(text) };
	ARRAY_PUSH(toc,
		   (struct toc_entry){ digest_of_text(text), .checksum = toc_checksum(frame),
				       .length = (uint32_t)frame.size, .size = 100, .age = age });
	buffer_add(pack, frame.data, frame.size);
}

/* Leaves a pack of the token "cut" with the chunk "whole", a delta, and this handover. */
static void leave_pack(struct dataset *dataset, size_t number, const char *delta,
		       const struct sha256 anchors[], size_t count)
{
	SCOPED(toc_release) struct toc toc = { 0 };
	SCOPED(buffer_release) struct buffer pack = { 0 }, handover = { 0 };
	SCOPED(str_drop) char *name = object_name("", "cut", number, PACK_SUFFIX);
	SCOPED(str_drop) char *key = object_key(name);
	add_frame(&toc, "whole", 0, &pack);
	add_frame(&toc, delta, 1, &pack);
	buffer_add(&handover, &(uint8_t){ 0 }, 1);
	buffer_add(&handover, anchors, count * sizeof(*anchors));
	toc_add_handover(&toc, buffer_span(&handover), &pack);
	toc_encode(&toc, name, &pack);
	put_bytes(dataset->store, key, &pack);
}

static bool rerun_may_name(struct dataset *dataset, const char *chunk)
{
	struct layout_writer writer = {
		{ dataset, "rerun", .resumed = &(struct strlist){ (char *[]){ "cut" }, 1 } }
	};
	SCOPED(stock_release) struct stock stock = STOCK_EMPTY;
	struct deposit deposit = { 0 };
	struct packs packs;
	deposit_start(&deposit, dataset, writer.to.token);
	packs_start(&packs, &writer, &deposit, &stock);
	OK(resumed_offer(&packs));
	packs_release(&packs);
	deposit_end(&deposit, false);
	return stock_find(&stock, digest_of_text(chunk), 0) != NO_CHUNK;
}

/* A gathered delta has zeros for its anchor's digest, as a label has for its own. */
TEST(a_rerun_names_a_delta_only_if_it_knows_the_anchor)
{
	SCOPED(dataset_drop) struct dataset *dataset = scratch_dataset();
	const struct sha256 whole = digest_of_text("whole"), unknown = { 0 };
	leave_pack(dataset, 0, "gathered", &unknown, 1);
	leave_pack(dataset, 1, "new", &whole, 1);
	leave_pack(dataset, 2, "gathered", &unknown, 1);
	ck_assert(rerun_may_name(dataset, "new"));
	ck_assert(!rerun_may_name(dataset, "gathered"));
}

TEST(a_rerun_names_no_delta_of_a_pack_that_has_lost_one_in_a_repair)
{
	SCOPED(dataset_drop) struct dataset *dataset = scratch_dataset();
	leave_pack(dataset, 0, "second",
		   (struct sha256[]){ digest_of_text("whole"), digest_of_text("other") }, 2);
	ck_assert(rerun_may_name(dataset, "whole"));
	ck_assert(!rerun_may_name(dataset, "second"));
}

static bool keeps_table(struct dataset *dataset, size_t kept_already)
{
	SCOPED(object_cache_drop) struct object_cache *cache = object_cache_start(dataset);
	SCOPED(toc_release) struct toc toc = { 0 };
	SCOPED(buffer_release) struct buffer kept = { 0 };
	SCOPED(buffer_release) struct buffer other = noise(1, kept_already);
	object_cache_keep(cache, "other", 0, buffer_span(&other));
	struct store_info pack;
	OK(object_stat(dataset, "cut.0.pack", &pack));
	OK(toc_read(dataset, "cut.0.pack", pack.size, &toc));
	return object_cache_read(cache, "cut.0.pack", pack.size - 1, 1, &kept);
}

TEST(many_tables_stay_in_memory_only_if_more_versions_follow)
{
	SCOPED(dataset_drop) struct dataset *dataset = scratch_dataset();
	leave_pack(dataset, 0, "delta", (struct sha256[]){ digest_of_text("whole") }, 1);
	/* Only a distant store gets a cache. */
	((struct store_traits *)store_traits(dataset->store))->local = false;
	ck_assert(keeps_table(dataset, KIB));
	ck_assert(!keeps_table(dataset, 2 * MIB));
	SCOPED(series_end) struct series series;
	series_begin(&series, dataset);
	ck_assert(keeps_table(dataset, 2 * MIB));
}

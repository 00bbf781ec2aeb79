/* The contract in store/store.h, held against whichever store TEST_ROOT names. */
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/pool.h"
#include "store/store.h"
#include "unit/unit.h"

#define STORE(name) SCOPED(store_drop) struct store *name = scratch_store()

static struct store *scratch_store(void)
{
	char token[TOKEN_SIZE];
	random_token(token);
	ck_assert_msg(str_env("TEST_ROOT"), "TEST_ROOT names no store");
	SCOPED(str_drop) char *location = str_format("%s/%s", str_env("TEST_ROOT"), token);
	struct store *store = NULL;
	OK(store_connect(location, &store));
	return store;
}

static void put(struct store *store, const char *key, const char *text)
{
	OK(store_put(store, key, text, strlen(text), WRITE_DATA));
}

static struct error *read_all(struct store *store, const char *key, const char *stamp,
			      struct buffer *out)
{
	SCOPED(source_drop) struct source *source = NULL;
	TRY(store_read(store, key, SIZE_UNKNOWN, stamp, &source));
	return source_collect(source, 64 * MIB, out);
}

static void assert_holds(struct store *store, const char *key, const char *text)
{
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	OK(read_all(store, key, NULL, &bytes));
	ck_assert_str_eq(buffer_text(&bytes), text);
}

static void assert_missing(struct store *store, const char *key)
{
	struct store_info info;
	FAILS(ERR_NOT_FOUND, store_stat(store, key, &info));
}

static void assert_names(struct strlist *names, const char *expected)
{
	size_t visited = names->count;
	strlist_sort(names);
	ck_assert_uint_eq(names->count, visited);
	SCOPED(str_drop) char *joined = strlist_join(names, " ");
	ck_assert_str_eq(joined, expected);
	strlist_release(names);
}

static struct error *note_entry(const char *name, const struct store_info *info, void *names)
{
	strlist_take(names, info->kind == STORE_DIR ? str_format("%s/", name)
						    : str_format("%s:%d", name, (int)info->size));
	return NULL;
}

static struct error *note_file(const char *name, const struct store_info *info, void *names)
{
	return info->kind == STORE_DIR ? NULL : note_entry(name, info, names);
}

static void assert_level(struct store *store, const char *key, const char *expected)
{
	struct strlist names = { 0 };
	OK(store_list(store, key, &(struct store_query){ .details = true }, note_entry, &names));
	assert_names(&names, expected);
}

static void assert_files(struct store *store, const char *key, const char *expected)
{
	struct strlist names = { 0 };
	OK(store_walk(store, key, note_file, &names));
	assert_names(&names, expected);
}

TEST(what_is_written_is_read_back)
{
	STORE(store);
	put(store, "a/b/file", "hello");
	put(store, "empty", "");
	assert_holds(store, "a/b/file", "hello");
	assert_holds(store, "empty", "");
	put(store, "a/b/file", "bye");
	assert_holds(store, "a/b/file", "bye");

	struct store_info info;
	OK(store_stat(store, "a/b/file", &info));
	ck_assert(info.kind == STORE_FILE && info.size == 3 && *info.stamp.text);
	ck_assert(llabs(info.modified - clock_now()) < 5 * MINUTE);
	OK(store_find(store, "a/b", &info));
	ck_assert_int_eq(info.kind, STORE_DIR);
}

TEST(the_start_of_a_file_is_read_whatever_its_length)
{
	STORE(store);
	put(store, "file", "0123456789");
	put(store, "empty", "");
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	OK(store_read_range(store, "file", 0, 4, &bytes));
	OK(store_read_range(store, "empty", 0, 4, &bytes));
	OK(store_read_range(store, "file", 0, 100, &bytes));
	ck_assert_str_eq(buffer_text(&bytes), "01230123456789");
}

static void assert_range(struct store *store, const char *key, uint64_t offset, size_t length,
			 const char *expected)
{
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	OK(store_read_range(store, key, offset, length, &bytes));
	ck_assert_str_eq(buffer_text(&bytes), expected);
}

TEST(a_range_is_short_across_the_end_and_empty_past_it)
{
	STORE(store);
	put(store, "file", "0123456789");
	put(store, "empty", "");
	assert_range(store, "file", 3, 4, "3456");
	assert_range(store, "file", 6, 4, "6789");
	assert_range(store, "file", 7, 4, "789");
	assert_range(store, "file", 9, STORE_MAX_RANGE, "9");
	assert_range(store, "file", 10, 4, "");
	assert_range(store, "file", 11, 4, "");
	assert_range(store, "file", 5000ULL * MIB, 4, "");
	assert_range(store, "empty", 1, 4, "");

	SCOPED(buffer_release) struct buffer bytes = { 0 };
	FAILS(ERR_NOT_FOUND, store_read_range(store, "nothing", 3, 4, &bytes));
}

TEST(a_missing_key_is_not_found_but_lists_and_removes)
{
	STORE(store);
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	struct store_info info;
	assert_missing(store, "nothing");
	FAILS(ERR_NOT_FOUND, store_find(store, "nothing", &info));
	FAILS(ERR_NOT_FOUND, read_all(store, "no/thing", NULL, &bytes));
	assert_level(store, "nothing", "");
	assert_files(store, "nothing", "");
	OK(store_remove(store, "nothing"));
	OK(store_remove_tree(store, "nothing"));
	OK(store_abort_uploads(store, "nothing", clock_now()));
}

TEST(names_are_literal_bytes)
{
	static const char *const names[] = { "a b",   "a+b",	 "k=12%3A30%2Fx%25", "a%b",  "é世",
					     "a?b#c", "a&b;c=d", "*[x]{y}",	     "~'\"", "<a>",
					     "a\\b",  "-$(true)" };
	STORE(store);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (str_equal(names[i], str_env("TEST_MISLISTED_NAME")))
			continue;
		SCOPED(str_drop) char *dir = str_format("%zu/%s", i, names[i]);
		SCOPED(str_drop) char *key = path_join(dir, names[i]);
		SCOPED(str_drop) char *top = path_dir(dir);
		SCOPED(str_drop) char *as_dir = str_format("%s/", names[i]);
		SCOPED(str_drop) char *as_file = str_format("%s/%s:1", names[i], names[i]);
		OK(store_put(store, key, "x", 1, i % 2 ? WRITE_DATA : WRITE_CREATE));
		assert_holds(store, key, "x");
		assert_level(store, top, as_dir);
		assert_files(store, top, as_file);
		OK(store_remove_tree(store, dir));
		assert_missing(store, key);
	}
}

TEST(a_listing_has_one_level_and_a_walk_has_all)
{
	STORE(store);
	put(store, "d/one", "1");
	put(store, "d/sub/deep/two", "22");
	put(store, "d-sibling/three", "333");
	assert_level(store, "", "d-sibling/ d/");
	assert_level(store, "d", "one:1 sub/");
	assert_level(store, "d/one", "");
	assert_files(store, "d", "one:1 sub/deep/two:2");
	assert_files(store, "d/one", "");
}

static struct error *note_stamp(const char *name, const struct store_info *info, void *stamp)
{
	(void)name;
	*(struct stamp *)stamp = info->stamp;
	return NULL;
}

TEST(a_stamp_is_the_same_everywhere_and_pins_a_read)
{
	STORE(store);
	struct stamp written, walked;
	struct store_info info;
	SCOPED(sink_drop) struct sink *sink = NULL;
	OK(store_write(store, "d/file", &(struct store_write){ .size = 3, .stamp = &written },
		       &sink));
	OK(sink_write(sink, "old", 3));
	OK(sink_finish(sink));
	OK(store_stat(store, "d/file", &info));
	OK(store_walk(store, "d", note_stamp, &walked));
	ck_assert_str_eq(walked.text, info.stamp.text);
	ck_assert(!*written.text || str_equal(written.text, info.stamp.text));

	SCOPED(buffer_release) struct buffer bytes = { 0 };
	OK(read_all(store, "d/file", walked.text, &bytes));
	OK(clock_sleep(1100));
	put(store, "d/file", "new");
	FAILS(ERR_CHANGED, read_all(store, "d/file", walked.text, &bytes));
}

static struct error *put_numbered(size_t index, void *store)
{
	SCOPED(str_drop) char *key = str_format("v%04zu/f", index);
	return store_put(store, key, "x", 1, WRITE_DATA);
}

static struct error *note_name(const char *name, const struct store_info *info, void *names)
{
	(void)info;
	strlist_add(names, name);
	return NULL;
}

static struct error *count_in_dir(size_t dir, const char *name, const struct store_info *info,
				  void *counts)
{
	((int *)counts)[dir] += str_equal(name, "f") && info->size == 1 ? 1 : 100;
	return NULL;
}

static void assert_seeks(struct store *store)
{
	SCOPED(strlist_release) struct strlist batch = { 0 };
	struct store_query query = { .after = "v1007", .batch = 100 };
	OK(store_list(store, "", &query, note_name, &batch));
	strlist_sort(&batch);
	ck_assert(strlist_find(&batch, "v1008") >= 0 && strlist_find(&batch, "v1009") >= 0);
	ck_assert(!query.truncated);
	strlist_release(&batch);
	query = (struct store_query){ .batch = 10 };
	OK(store_list(store, "", &query, note_name, &batch));
	strlist_sort(&batch);
	ck_assert(strlist_find(&batch, "v0000") == 0 && query.truncated == (batch.count < 1010));
}

TEST(long_listings_batch_seek_and_are_removed_in_bulk)
{
	STORE(store);
	OK(pool_for(1010, store_traits(store)->width, put_numbered, store));
	SCOPED(strlist_release) struct strlist names = { 0 }, most = { 0 };
	OK(store_list(store, "", &(struct store_query){ 0 }, note_name, &names));
	ck_assert_uint_eq(names.count, 1010);
	strlist_sort(&names);
	if (store_traits(store)->seeks)
		assert_seeks(store);

	int counts[1010] = { 0 };
	for (size_t i = 1; i < 1009; i++)
		if (i != 500)
			strlist_add(&most, names.items[i]);
	OK(store_walk_dirs(store, &most, count_in_dir, counts));
	for (size_t i = 0; i < most.count; i++)
		ck_assert_int_eq(counts[i], 1);
	OK(store_remove_dirs(store, &most));
	assert_files(store, "", "v0000/f:1 v0500/f:1 v1009/f:1");
}

TEST(a_bulk_removal_gets_past_a_name_that_its_last_one_starts_with)
{
	STORE(store);
	SCOPED(strlist_release) struct strlist dirs = { 0 };
	OK(pool_for(40, store_traits(store)->width, put_numbered, store));
	put(store, "w-last/f", "x");
	OK(store_list_names(store, "", &dirs));
	put(store, "w/f", "x");
	OK(store_remove_dirs(store, &dirs));
	assert_files(store, "", "w/f:1");
}

struct race {
	struct store *store;
	atomic_int winners, winner;
};

static struct error *race_to_create(size_t index, void *arg)
{
	struct race *race = arg;
	char letter = (char)('a' + index);
	struct error *err = store_put(race->store, "d/prize", &letter, 1, WRITE_CREATE);
	if (!err) {
		race->winners++;
		race->winner = (unsigned char)letter;
	}
	return error_ignore(err, ERR_CONFLICT);
}

TEST_LOOP(of_racing_creates_exactly_one_wins, 3)
{
	STORE(store);
	struct race race = { store };
	OK(pool_for(8, 8, race_to_create, &race));
	ck_assert_int_eq(race.winners, 1);
	assert_holds(store, "d/prize", (char[]){ (char)race.winner, 0 });
	OK(store_put(store, "d/prize", "new", 3, WRITE_REPLACE));
	assert_holds(store, "d/prize", "new");
	assert_level(store, "d", "prize:3");
}

/* Another writer replaces the file between the two parts of a slow one, which may be empty. */
static struct error *replace_slowly(struct store *store, const char *start, const char *rest)
{
	SCOPED(sink_drop) struct sink *slow = NULL;
	OK(store_write(store, "record", &(struct store_write){ WRITE_REPLACE, SIZE_UNKNOWN },
		       &slow));
	OK(sink_write(slow, start, strlen(start)));
	OK(store_put(store, "record", "0123456789", 10, WRITE_REPLACE));
	OK(sink_write(slow, rest, strlen(rest)));
	return sink_finish(slow);
}

TEST(a_replacement_that_is_mixed_with_another_does_not_succeed)
{
	STORE(store);
	struct error *err = replace_slowly(store, "", "short");
	if (!error_catch(&err, ERR_RESTART)) {
		OK(err);
		assert_holds(store, "record", "short");
	}
	err = replace_slowly(store, "first", "-rest");
	if (!error_catch(&err, ERR_RESTART)) {
		OK(err);
		assert_holds(store, "record", "first-rest");
	}
}

/* Writing it again would undo what has come since. */
TEST(a_replacement_that_is_replaced_at_once_succeeds)
{
	STORE(store);
	OK(replace_slowly(store, "short", ""));
}

/* Every block differs, so that parts in the wrong order cannot pass. */
static struct error *write_pattern(struct sink *sink, size_t size, struct hash *out)
{
	SCOPED(hasher_drop) struct hasher *hasher = hasher_new();
	static uint32_t block[75001];
	for (size_t done = 0; done < size; done += sizeof(block)) {
		for (size_t i = 0; i < COUNT_OF(block); i++)
			block[i] = (uint32_t)(done + i) * 2654435761U;
		hasher_add(hasher, block, LESSER(sizeof(block), size - done));
		TRY(sink_write(sink, block, LESSER(sizeof(block), size - done)));
	}
	*out = hasher_result(hasher);
	return NULL;
}

static struct error *put_pattern(struct store *store, const char *key, size_t size,
				 const struct store_write *how, struct hash *out)
{
	SCOPED(sink_drop) struct sink *sink = NULL;
	TRY(store_write(store, key, how, &sink));
	TRY(write_pattern(sink, size, out));
	return sink_finish(sink);
}

static void assert_hash(struct store *store, const char *key, uint64_t size, struct hash expected)
{
	SCOPED(source_drop) struct source *source = NULL;
	SCOPED(hasher_drop) struct hasher *hasher = hasher_new();
	OK(store_read(store, key, size, NULL, &source));
	for (struct span span = { "", 1 }; span.size;) {
		OK(source_read(source, &span));
		hasher_add(hasher, span.data, span.size);
	}
	ck_assert(hash_equal(hasher_result(hasher), expected));
}

TEST_LOOP(large_files_survive_whether_or_not_their_size_is_known, 3)
{
	size_t size = (size_t[]){ 8 * MIB, 16 * MIB, 25 * MIB + 7 }[_i];
	struct store_write how = { .size = _i == 1 ? size : SIZE_UNKNOWN };
	struct hash hash;
	STORE(store);
	OK(put_pattern(store, "k=a%20b/large", size, &how, &hash));
	assert_hash(store, "k=a%20b/large", size, hash);
	assert_hash(store, "k=a%20b/large", SIZE_UNKNOWN, hash);
	assert_hash(store, "k=a%20b/large", 8 * MIB, hash);
	OK(store_remove_tree(store, ""));
}

TEST(a_large_create_loses_to_an_existing_file)
{
	struct store_write how = { .mode = WRITE_CREATE, .size = SIZE_UNKNOWN };
	struct hash first, second;
	STORE(store);
	OK(put_pattern(store, "record", 9 * MIB, &how, &first));
	FAILS(ERR_CONFLICT, put_pattern(store, "record", 10 * MIB, &how, &second));
	assert_hash(store, "record", SIZE_UNKNOWN, first);
	assert_level(store, "", "record:9437184");
}

TEST_LOOP(an_unfinished_write_leaves_nothing, 4)
{
	struct store_write how = { .mode = _i % 2 ? WRITE_CREATE : WRITE_DATA,
				   .size = SIZE_UNKNOWN };
	struct sink *sink = NULL;
	struct hash hash;
	STORE(store);
	OK(store_write(store, "file", &how, &sink));
	OK(write_pattern(sink, _i < 2 ? 100 : 17 * MIB, &hash));
	sink_free(sink);
	assert_files(store, "", "");
}

TEST(a_touch_creates_and_then_renews)
{
	STORE(store);
	struct store_info first, second;
	OK(store_touch(store, "d/claim"));
	OK(store_stat(store, "d/claim", &first));
	OK(clock_sleep(1100));
	OK(store_touch(store, "d/claim"));
	OK(store_stat(store, "d/claim", &second));
	ck_assert_int_gt(second.modified, first.modified);
	ck_assert_uint_le(second.size, 1);
}

TEST(a_copy_works_as_declared_and_checks_its_original)
{
	STORE(store);
	struct store_info info;
	struct stamp stamp;
	put(store, "a b%/original", "bytes");
	OK(store_stat(store, "a b%/original", &info));
	struct store_original from = { store, "a b%/original", 5, info.stamp.text };
	if (!store_traits(store)->copies) {
		FAILS(ERR_UNSUPPORTED, store_copy(store, "new/copy", &from, &stamp));
		return;
	}
	put(store, "taken", "old");
	OK(store_copy(store, "taken", &from, &stamp));
	OK(store_copy(store, "new/copy", &from, &stamp));
	OK(store_stat(store, "new/copy", &info));
	ck_assert_str_eq(stamp.text, info.stamp.text);

	OK(store_stat(store, from.key, &info));
	OK(clock_sleep(20));
	put(store, from.key, "BYTES");
	FAILS(ERR_CHANGED, store_copy(store, "stale", &from, &stamp));
	OK(store_remove(store, from.key));
	from.stamp = NULL;
	FAILS(ERR_NOT_FOUND, store_copy(store, "orphan", &from, &stamp));
	assert_files(store, "", "new/copy:5 taken:5");
	assert_holds(store, "new/copy", "bytes");
	assert_holds(store, "taken", "bytes");
}

TEST(a_rename_works_as_declared_and_never_replaces)
{
	STORE(store);
	put(store, "tree/k=a%20b/file", "1");
	put(store, "other/file", "22");
	if (!store_traits(store)->renames) {
		FAILS(ERR_UNSUPPORTED, store_rename(store, "tree", "moved"));
		return;
	}
	FAILS(ERR_CONFLICT, store_rename(store, "tree", "other"));
	FAILS(ERR_CONFLICT, store_rename(store, "tree/k=a%20b/file", "other/file"));
	FAILS(ERR_NOT_FOUND, store_rename(store, "nothing", "moved"));
	FAILS(ERR_NOT_FOUND, store_rename(store, "tree", "no/parent"));
	OK(store_rename(store, "tree", "moved"));
	OK(store_rename(store, "other/file", "moved/k=a%20b/second"));
	assert_files(store, "", "moved/k=a%20b/file:1 moved/k=a%20b/second:2");
}

TEST(an_empty_directory_can_be_made_seen_and_removed)
{
	STORE(store);
	struct store_info info;
	OK(store_make_dir(store, "v/empty", true));
	OK(store_make_dir(store, "v/empty", false));
	OK(store_find(store, "v/empty", &info));
	ck_assert_int_eq(info.kind, STORE_DIR);
	assert_level(store, "", "v/");
	assert_level(store, "v/empty", "");
	assert_files(store, "", "");
	OK(store_remove_tree(store, "v"));
	FAILS(ERR_NOT_FOUND, store_find(store, "v/empty", &info));
}

TEST(removing_takes_only_what_was_named)
{
	STORE(store);
	static const char *const keys[] = { "d/a", "d/e/b", "d2/c", "f", "g", "h", "i" };
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		put(store, keys[i], "x");
	SCOPED(strlist_release) struct strlist files = { 0 };
	strlist_add(&files, "g");
	strlist_add(&files, "h");
	OK(store_flush(store, files.items, files.count));
	strlist_add(&files, "missing");
	store_tidy(store, "d2");
	OK(store_remove_tree(store, "d"));
	OK(store_remove_tree(store, "f"));
	OK(store_remove_files(store, &files));
	assert_files(store, "", "d2/c:1 i:1");

	OK(store_remove(store, "d2/c"));
	store_tidy(store, "d2");
	if (store_traits(store)->directories)
		assert_level(store, "", "i:1");
}

static struct error *refuse(const char *name, const struct store_info *info, void *calls)
{
	(void)name, (void)info;
	return error_new(++*(int *)calls <= 2 ? ERR_STOP : ERR_NOT_FOUND, "enough");
}

TEST(a_visitor_can_end_a_listing)
{
	STORE(store);
	put(store, "a", "1");
	put(store, "b", "2");
	int calls = 0;
	OK(store_list(store, "", &(struct store_query){ 0 }, refuse, &calls));
	OK(store_walk(store, "", refuse, &calls));
	FAILS(ERR_NOT_FOUND, store_list(store, "", &(struct store_query){ 0 }, refuse, &calls));
	FAILS(ERR_NOT_FOUND, store_walk(store, "", refuse, &calls));
	ck_assert_int_eq(calls, 4);
}

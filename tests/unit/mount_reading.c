/* How a mount reads, without FUSE: the right bytes or an error, in every layout. */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "core/mount/reading.h"
#include "core/mount/stash.h"
#include "core/mount/strides.h"
#include "unit/datasets.h"

static const char *const layouts[] = { "plain", "shared", "packed" };
#define EACH_LAYOUT (int)COUNT_OF(layouts)
#define LARGE (5 * MIB + 321)
#define FILES 24
#define READ (128 * KIB)

/* A version whose first file is large. It is the second, so in the packed layout it has deltas. */
struct rig {
	struct dataset *dataset;
	struct buffer bytes[FILES];
	struct version version;
	struct content *content;
	struct reading *reading;
};

static void remount(struct rig *rig, const char *cache)
{
	reading_drop(&rig->reading);
	OK(reading_new((struct reading_options){ cache }, &rig->reading));
	reading_adopt(rig->reading, rig->dataset);
}

static void rig_start(struct rig *rig, const char *layout)
{
	SCOPED(store_drop) struct store *dir = scratch_dir();
	rig->dataset = scratch_dataset();
	for (size_t i = 0; i < FILES; i++) {
		SCOPED(str_drop) char *path = str_format("f%02zu", i);
		rig->bytes[i] = noise(i, i ? (i - 1) * 9001 : LARGE);
		put_bytes(dir, path, &rig->bytes[i]);
	}
	SCOPED(version_release) struct version first = save_dir(rig->dataset, dir, layout);
	rig->bytes[0].data[3 * MIB] ^= 1;
	put_bytes(dir, "f00", &rig->bytes[0]);
	rig->version = save_dir(rig->dataset, dir, layout);
	OK(content_of_version(rig->dataset, &rig->version, &rig->content));
	remount(rig, NULL);
}

static void rig_release(struct rig *rig)
{
	reading_drop(&rig->reading);
	content_drop(&rig->content);
	version_release(&rig->version);
	dataset_drop(&rig->dataset);
	for (size_t i = 0; i < FILES; i++)
		buffer_release(&rig->bytes[i]);
}

#define RIG(name, layout)                            \
	SCOPED(rig_release) struct rig name = { 0 }; \
	rig_start(&(name), layout)

/* Wrong bytes are ERR_DIFFERENT. */
static struct error *read_at(const struct rig *rig, size_t index, size_t offset, size_t length)
{
	const struct buffer *right = &rig->bytes[index];
	SCOPED(memory_drop) char *out = memory_zeroed(length, 1);
	struct open_file *file =
		reading_open(rig->reading, rig->content, &rig->content->files->items[index]);
	size_t got, start = LESSER(offset, right->size);
	struct error *err = reading_read(file, offset, length, out, &got);
	reading_close(file);
	if (!err && (got != LESSER(length, right->size - start) ||
		     memcmp(out, buffer_text(right) + start, got) != 0))
		return error_new(ERR_DIFFERENT, "file %zu is wrong at %zu", index, offset);
	return err;
}

static struct error *read_all(const struct rig *rig)
{
	for (size_t i = 0; i < FILES; i++)
		for (size_t at = 0; at <= rig->bytes[i].size; at += READ)
			TRY(read_at(rig, i, at, READ));
	return NULL;
}

static struct error *read_somehow(size_t thread, void *arg)
{
	const struct rig *rig = arg;
	if (thread % 4 == 0)
		return read_all(rig);
	for (uint64_t seed[2] = { thread }; seed[1] < 100; seed[1]++) {
		uint64_t dice = hash_short(seed, sizeof(seed));
		size_t index = dice % 2 ? 0 : (dice >> 1) % FILES;
		TRY(read_at(rig, index, (dice >> 8) % (rig->bytes[index].size + 9),
			    (dice >> 36) % (dice % 16 == 1 ? 3 * MIB : 9000)));
	}
	return NULL;
}

TEST_LOOP(many_threads_read_what_was_saved, EACH_LAYOUT)
{
	RIG(rig, layouts[_i]);
	SCOPED(store_drop) struct store *cache = scratch_dir();
	OK(pool_for(12, 12, read_somehow, &rig));
	for (int epoch = 0; epoch < 2; epoch++) {
		remount(&rig, store_url(cache));
		OK(pool_for(12, 12, read_somehow, &rig));
		reading_forget(rig.reading, rig.content);
	}
	OK(store_remove_tree(rig.dataset->store, RECORDS_DIR "/_objects"));
	OK(store_remove_tree(rig.dataset->store, rig.version.name));
	remount(&rig, store_url(cache));
	OK(read_all(&rig));
	OK(store_remove_tree(rig.dataset->store, MANIFESTS_DIR));
	remount(&rig, NULL);
	FAILS(ERR_NOT_FOUND, read_at(&rig, 0, 0, 1));
	FAILS(ERR_NOT_FOUND, read_at(&rig, 5, 0, 1));
}

/* The local file that has these bytes of a file of the version, and where it has them. */
static char *find_stored(const struct rig *rig, size_t index, size_t offset, off_t *at)
{
	const struct file *file = &rig->content->files->items[index];
	SCOPED(str_drop)
	char *key = rig->content->place.store ? place_key(&rig->content->place, file) : NULL;
	*at = (off_t)offset;
	if (key)
		return store_key_url(rig->content->place.store, key);
	SCOPED(str_drop) char *pattern = str_format("%s/.dsver/_objects/*.pack", rig->dataset->url);
	SCOPED(globfree) glob_t packs = { 0 };
	ck_assert_int_eq(glob(pattern, 0, NULL, &packs), 0);
	for (size_t i = 0; i < packs.gl_pathc; i++) {
		SCOPED(buffer_release) struct buffer pack = { 0 };
		OK(file_read(packs.gl_pathv[i], 16 * MIB, &pack));
		const char *found =
			memmem(pack.data, pack.size, rig->bytes[index].data + offset, 16);
		if (found) {
			*at = found - pack.data;
			return str_copy(packs.gl_pathv[i]);
		}
	}
	ck_abort_msg("no pack has those bytes");
}

/* Flips a byte, and moves the file's time by so many seconds. */
static void flip(const char *path, off_t at, time_t later)
{
	struct stat before;
	ck_assert(stat(path, &before) == 0 && chmod(path, 0600) == 0);
	SCOPED(fd_drop) int fd = open(path, O_RDWR);
	char byte;
	ck_assert(pread(fd, &byte, 1, at) == 1);
	byte ^= 1;
	before.st_mtim.tv_sec += later;
	ck_assert(pwrite(fd, &byte, 1, at) == 1 &&
		  futimens(fd, (struct timespec[]){ before.st_atim, before.st_mtim }) == 0);
}

static size_t count_records_of_damage(const struct rig *rig)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	OK(store_list_names(rig->dataset->store, CLAIMS_DIR, &names));
	return names.count;
}

TEST_LOOP(a_rotten_small_file_gives_no_byte_and_spares_its_neighbours, EACH_LAYOUT)
{
	RIG(rig, layouts[_i]);
	off_t at;
	SCOPED(str_drop) char *path = find_stored(&rig, 9, 50000, &at);
	flip(path, at, 0);
	ck_assert_uint_eq(count_records_of_damage(&rig), 0);
	for (size_t i = 1; i < FILES; i++)
		if (i == 9)
			FAILS(ERR_DAMAGED, read_at(&rig, i, 0, 1));
		else
			OK(read_at(&rig, i, 0, MIB));
	ck_assert_uint_eq(count_records_of_damage(&rig), 1);
}

/* Each pair of reads is swapped, as the kernel's threads may do. */
static struct error *read_nearly_in_order(const struct rig *rig)
{
	for (size_t i = 0; i < LARGE / READ + 2; i++)
		TRY(error_ignore(read_at(rig, 0, (i ^ 1) * READ, READ),
				 rig->content->place.store ? ERR_DIFFERENT : ERR_STOP));
	return NULL;
}

TEST_LOOP(a_rotten_large_file_is_never_read_through_and_does_not_stay_in_the_cache, EACH_LAYOUT)
{
	RIG(rig, layouts[_i]);
	SCOPED(store_drop) struct store *cache = scratch_dir();
	off_t at;
	SCOPED(str_drop) char *path = find_stored(&rig, 0, MIB + 99, &at);
	flip(path, at, 0);
	remount(&rig, store_url(cache));
	FAILS(ERR_DAMAGED, read_nearly_in_order(&rig));
	FAILS(ERR_DAMAGED, read_at(&rig, 0, MIB + 99, 1));
	reading_forget(rig.reading, rig.content);
	FAILS(ERR_DAMAGED, read_at(&rig, 0, MIB + 99, 1));
	ck_assert_uint_eq(count_records_of_damage(&rig), 1);
	reading_drop(&rig.reading);
	flip(path, at, 0);
	remount(&rig, store_url(cache));
	OK(read_all(&rig));
}

TEST_LOOP(a_replaced_file_is_noticed_at_once_and_a_mended_one_is_read, 2)
{
	RIG(rig, layouts[_i]);
	off_t at;
	SCOPED(str_drop) char *path = find_stored(&rig, 0, 4 * MIB, &at);
	OK(read_at(&rig, 0, MIB, 1));
	flip(path, at, 5);
	FAILS(ERR_DAMAGED, read_at(&rig, 0, 4 * MIB, 1));
	remount(&rig, NULL);
	FAILS(ERR_DAMAGED, read_at(&rig, 0, 2 * MIB, 1));
	flip(path, at, 5);
	OK(read_at(&rig, 0, 4 * MIB, 1));
}

TEST(without_a_stamp_in_the_manifest_the_first_read_sets_it)
{
	RIG(rig, "shared");
	off_t at;
	SCOPED(str_drop) char *path = find_stored(&rig, 0, 4 * MIB, &at);
	rig.version.files.items->stamp = NULL;
	OK(read_at(&rig, 0, MIB, 1));
	flip(path, at, 5);
	FAILS(ERR_DAMAGED, read_at(&rig, 0, 4 * MIB, 1));
}

/* The two packs have frames of the same lengths, and all of those are sound. */
TEST(another_pack_in_the_place_of_the_right_one_gives_no_byte)
{
	RIG(rig, "packed");
	RIG(other, "packed");
	off_t at;
	SCOPED(str_drop)
	char *right = find_stored(&rig, 0, 99, &at), *wrong = find_stored(&other, 0, 99, &at);
	ck_assert_int_eq(rename(wrong, right), 0);
	FAILS(ERR_DAMAGED, read_at(&rig, 0, 99, 1));
	ck_assert_uint_eq(count_records_of_damage(&rig), 1);
}

TEST(a_pack_with_a_damaged_table_is_read_as_a_load_reads_it)
{
	RIG(rig, "packed");
	off_t at;
	struct stat pack;
	SCOPED(str_drop) char *path = find_stored(&rig, 0, 99, &at);
	ck_assert_int_eq(stat(path, &pack), 0);
	flip(path, pack.st_size - 20, 0);
	OK(read_all(&rig));
}

/* The cache on disk */

#define ENTRY (60 * KIB)

/* Goes over so many entries as an epoch does, and counts those that were there. */
static size_t count_hits(struct stash *stash, size_t first, size_t count)
{
	size_t hits = 0;
	for (size_t i = first; i < first + count; i++) {
		SCOPED(buffer_release) struct buffer right = noise(i, ENTRY), got = { 0 };
		struct sha256 key = sha256_of(&i, sizeof(i));
		if (!stash_get(stash, key, &got)) {
			stash_put(stash, key, buffer_span(&right));
			continue;
		}
		ck_assert(got.size == ENTRY && !memcmp(got.data, right.data, ENTRY));
		hits++;
	}
	return hits;
}

static glob_t entries_in(struct store *dir)
{
	SCOPED(str_drop) char *pattern = store_key_url(dir, "*/[0-9a-f]*");
	glob_t entries = { 0 };
	ck_assert_int_eq(glob(pattern, 0, NULL, &entries), 0);
	return entries;
}

TEST(two_mounts_keep_to_one_size_and_an_epoch_that_is_too_large_still_has_hits)
{
	SCOPED(store_drop) struct store *dir = scratch_dir();
	SCOPED(stash_drop) struct stash *one = NULL, *other = NULL, *later = NULL;
	OK(stash_open(store_url(dir), MIB, &one));
	OK(stash_open(store_url(dir), MIB, &other));
	ck_assert_uint_eq(count_hits(one, 0, 10) + count_hits(other, 10, 30), 0);
	ck_assert_uint_eq(count_hits(one, 0, 40), 15);
	SCOPED(globfree) glob_t entries = entries_in(dir);
	ck_assert_uint_eq(entries.gl_pathc, 15);

	for (size_t i = 0; i < entries.gl_pathc; i++)
		flip(entries.gl_pathv[i], 7, -60);
	OK(stash_open(store_url(dir), MIB / 2, &later));
	SCOPED(globfree) glob_t fewer = entries_in(dir);
	ck_assert_uint_eq(fewer.gl_pathc, 7);
	ck_assert_uint_eq(count_hits(later, 100, 7), 0);
	ck_assert_uint_eq(count_hits(later, 100, 7), 7);
}

TEST(an_entry_that_is_torn_or_rotten_or_misplaced_is_not_found)
{
	SCOPED(store_drop) struct store *dir = scratch_dir();
	SCOPED(stash_drop) struct stash *stash = NULL;
	OK(stash_open(store_url(dir), MIB, &stash));
	count_hits(stash, 0, 5);
	SCOPED(globfree) glob_t entries = entries_in(dir);
	flip(entries.gl_pathv[0], 7, 0);
	ck_assert(truncate(entries.gl_pathv[1], 5000) == 0 &&
		  rename(entries.gl_pathv[2], entries.gl_pathv[3]) == 0);
	ck_assert_uint_eq(count_hits(stash, 0, 5), 1);
	ck_assert_uint_eq(count_hits(stash, 0, 5), 5);
}

/* Reading ahead */

TEST(readers_in_order_share_the_budget_and_scattered_ones_get_nothing)
{
	struct file file = { "", .size = (uint64_t)1 << 40 };
	struct filelist list = { &file, 1 };
	struct strides *strides = strides_new();
	uint64_t asked[16] = { 0 }, offset = 0;
	for (; offset < 40 * MIB; offset += READ) {
		for (uint64_t reader = 0; reader < COUNT_OF(asked); reader++) {
			struct position at = { &file, (reader << 32) + offset };
			struct forecast ahead = strides_note(strides, &list, at, READ);
			asked[reader] += ahead.to.offset - ahead.from.offset;
			at.offset = ((uint64_t)1 << 39) +
				    hash_short(&at.offset, 8) % ((uint64_t)1 << 38);
			ck_assert_ptr_null(strides_note(strides, &list, at, 4 * KIB).to.file);
		}
	}
	for (size_t reader = 0; reader < COUNT_OF(asked); reader++)
		ck_assert(asked[reader] > offset + MIB && asked[reader] <= offset + 3 * MIB);
	strides_free(strides);
}

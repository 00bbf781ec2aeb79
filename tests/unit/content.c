/* What every layout's content promises to its readers. */
#include <stdatomic.h>

#include "base/pool.h"
#include "unit/datasets.h"

static const char *const layouts[] = { "plain", "shared", "packed" };

struct ranges {
	struct content *content;
	const struct buffer *expected;
};

/* Some ranges cross chunks, some are longer than one request, and some pass the end. */
static struct error *read_some_range(size_t index, void *arg)
{
	const struct ranges *ranges = arg;
	uint64_t random = hash_short(&index, sizeof(index));
	size_t size = ranges->expected->size, offset = index ? (size_t)(random % (size + 9)) : 0;
	size_t length = index ? (size_t)(random >> 32) % (index % 4 ? 5000 : MIB) : size + 1;
	SCOPED(buffer_release) struct buffer got = { 0 };
	TRY(content_read_at(ranges->content, ranges->content->files->items, offset, length, &got));
	size_t expected = offset < size ? LESSER(length, size - offset) : 0;
	if (got.size == expected &&
	    (!expected || !memcmp(got.data, ranges->expected->data + offset, expected)))
		return NULL;
	return error_new(ERR_FAILED, "wrong bytes for %zu at %zu", length, offset);
}

TEST_LOOP(any_range_of_an_edited_file_is_read_from_many_threads, 3)
{
	SCOPED(dataset_drop) struct dataset *dataset = scratch_dataset();
	SCOPED(store_drop) struct store *dir = scratch_dir();
	SCOPED(buffer_release) struct buffer bytes = noise(1, STORE_MAX_RANGE + MIB);
	put_bytes(dir, "file", &bytes);
	SCOPED(version_release) struct version first = save_dir(dataset, dir, layouts[_i]);
	for (size_t at = 0; at < bytes.size; at += 700 * KIB)
		bytes.data[at] ^= 1;
	put_bytes(dir, "file", &bytes);
	SCOPED(version_release) struct version second = save_dir(dataset, dir, layouts[_i]);
	SCOPED(content_drop) struct content *content = NULL;
	OK(content_of_version(dataset, &second, &content));
	OK(pool_for(100, 8, read_some_range, &(struct ranges){ content, &bytes }));
}

TEST_LOOP(a_range_of_a_file_that_is_cut_short_is_damage, 3)
{
	SCOPED(dataset_drop) struct dataset *dataset = scratch_dataset();
	SCOPED(store_drop) struct store *dir = scratch_dir();
	SCOPED(buffer_release)
	struct buffer bytes = noise(2, MIB), stub = noise(2, 10), got = { 0 };
	put_bytes(dir, "file", &bytes);
	SCOPED(version_release) struct version version = save_dir(dataset, dir, layouts[_i]);
	SCOPED(inventory_release) struct inventory stored = { 0 };
	OK(inventory_add(&stored, dataset, ""));
	for (size_t i = 0; i < stored.count; i++)
		if (stored.items[i].size >= MIB)
			put_bytes(dataset->store, stored.items[i].key, &stub);
	SCOPED(content_drop) struct content *content = NULL;
	OK(content_of_version(dataset, &version, &content));
	FAILS(ERR_DAMAGED, content_read_at(content, content->files->items, 5, 100, &got));
}

static void put_numbered_files(struct store *dir, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		SCOPED(str_drop) char *path = str_format("%03zu", i);
		OK(store_put(dir, path, path, strlen(path), WRITE_DATA));
	}
}

static struct error *check_numbered(struct content *content, const struct file *file, void *count)
{
	SCOPED(buffer_release) struct buffer got = { 0 };
	SCOPED(sink_drop) struct sink *sink = sink_to_buffer(&got);
	TRY(content_read(content, file, sink));
	++*(atomic_size_t *)count;
	return str_equal(buffer_text(&got), file->path) ? NULL : error_new(ERR_FAILED, "wrong");
}

TEST_LOOP(a_version_can_be_saved_elsewhere_and_then_read_again, 9)
{
	SCOPED(dataset_drop) struct dataset *from = scratch_dataset(), *to = scratch_dataset();
	SCOPED(store_drop) struct store *dir = scratch_dir();
	put_numbered_files(dir, 3);
	SCOPED(version_release) struct version original = save_dir(from, dir, layouts[_i / 3]);
	SCOPED(content_drop) struct content *content = NULL;
	OK(content_of_version(from, &original, &content));
	struct file before = *content->files->items;
	SCOPED(version_release) struct version copy = save_content(to, content, layouts[_i % 3]);
	atomic_size_t count = 0;
	ck_assert(file_equal(&before, content->files->items));
	OK(content_each(content, NULL, 4, check_numbered, &count));
	ck_assert_uint_eq(count, 3);
}

TEST_LOOP(content_keeps_its_files_while_more_pages_are_listed, 2)
{
	SCOPED(dataset_drop) struct dataset *dataset = scratch_dataset();
	SCOPED(store_drop) struct store *dir = scratch_dir();
	put_numbered_files(dir, 300);
	SCOPED(version_release) struct version version = save_dir(dataset, dir, layouts[1 + _i]);
	pages_want_path(&version.pages, "299");
	OK(version_list_wanted(dataset, &version));
	SCOPED(content_drop) struct content *content = content_of_listed(dataset, &version);
	size_t listed = version.files.count;
	ck_assert(listed > 0 && listed < 300);
	OK(version_list_files(dataset, &version));
	atomic_size_t count = 0;
	OK(content_each(content, NULL, 4, check_numbered, &count));
	ck_assert_uint_eq(count, listed);
}

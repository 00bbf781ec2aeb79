/* The sealed view of a store, over one file in memory that counts its requests. */
#include "store/sealed.h"

#include "base/age/age.h"
#include "store/backend.h"
#include "unit/datasets.h"

#define KEY "folder/object.pack"
#define HEAD age_head_size("object.pack")

static struct identity identity;
static struct buffer stored;
static atomic_uint requests;

static struct error *get(struct backend *backend, const char *path, struct backend_range *range,
			 struct buffer *out)
{
	(void)backend, (void)path;
	requests++;
	if (range->offset < stored.size)
		buffer_add(out, stored.data + range->offset,
			   LESSER(range->length, stored.size - range->offset));
	return NULL;
}

static void free_backend(struct backend *backend)
{
	free(backend);
}

static struct store *new_view(bool is_local)
{
	static const struct backend_ops ops = { .free = free_backend, .get = get };
	struct backend *backend = NEW(struct backend);
	*backend = (struct backend){ &ops, { .local = is_local, .width = 1 }, str_copy("one:") };
	SCOPED(store_drop) struct store *store = store_new(backend, "top");
	return store_sealed(store, &identity);
}

static void store_anew(const struct buffer *clear)
{
	buffer_clear(&stored);
	OK(age_encrypt((struct age_lock){ &identity, "object.pack" }, buffer_span(clear), &stored));
}

static struct buffer stored_noise(size_t size)
{
	struct buffer clear = noise(size, size);
	identity_new(&identity);
	store_anew(&clear);
	return clear;
}

/* Returns how many requests it took. */
static unsigned expect_range(struct store *view, const struct buffer *clear, size_t offset,
			     size_t length)
{
	SCOPED(buffer_release) struct buffer out = { 0 };
	size_t from = LESSER(offset, clear->size), size = LESSER(length, clear->size - from);
	requests = 0;
	buffer_add(&out, "<", 1);
	OK(store_read_range(view, KEY, offset, length, &out));
	ck_assert_msg(out.size == 1 + size &&
			      !memcmp(out.data + 1, buffer_text(clear) + from, size),
		      "%zu bytes at %zu of %zu", length, offset, clear->size);
	return requests;
}

static void expect_refusal(struct store *view, const char *key, size_t offset, size_t length)
{
	SCOPED(buffer_release) struct buffer out = { 0 };
	FAILS(ERR_DAMAGED, store_read_range(view, key, offset, length, &out));
	ck_assert_uint_eq(out.size, 0);
}

static const size_t sizes[] = {
	0, 1, PIECE_SIZE, PIECE_SIZE + 1, 4 * PIECE_SIZE, 4 * PIECE_SIZE + 9
};

TEST_LOOP(any_range_is_the_clear_bytes_for_one_request_once_the_head_is_known, 2 * COUNT_OF(sizes))
{
	static const size_t lengths[] = { 1, 2, PIECE_SIZE, PIECE_SIZE + 1, 6 * PIECE_SIZE };
	bool is_local = _i % 2;
	SCOPED(buffer_release) struct buffer clear = stored_noise(sizes[_i / 2]);
	/* Each piece's first two bytes, and its last. */
	for (size_t n = 1; n < 18; n++) {
		size_t offset = n / 3 * PIECE_SIZE + n % 3 - 1;
		SCOPED(store_drop) struct store *view = new_view(is_local);
		ck_assert_uint_eq(
			expect_range(view, &clear, offset, lengths[n % COUNT_OF(lengths)]),
			is_local || offset >= 3 * PIECE_SIZE ? 2 : 1);
		for (size_t i = 0; i < COUNT_OF(lengths); i++)
			ck_assert_uint_eq(expect_range(view, &clear, offset, lengths[i]), 1);
	}
}

TEST(the_longest_range_can_be_read)
{
	SCOPED(buffer_release) struct buffer clear = stored_noise(STORE_MAX_RANGE + 100);
	SCOPED(store_drop) struct store *view = new_view(false);
	ck_assert_uint_eq(expect_range(view, &clear, 50, STORE_MAX_RANGE), 2);
}

TEST_LOOP(a_changed_byte_spoils_its_own_piece_or_with_the_head_all, 2)
{
	SCOPED(buffer_release) struct buffer clear = stored_noise(2 * PIECE_SIZE + 100);
	for (size_t at = 0; at < stored.size; at += at < HEAD ? 3 : SEALED_PIECE_SIZE / 5) {
		SCOPED(store_drop) struct store *view = new_view(_i);
		SCOPED(buffer_release) struct buffer out = { 0 }, expected = { 0 };
		size_t from = at < HEAD ? 0 : (at - HEAD) / SEALED_PIECE_SIZE * PIECE_SIZE;
		size_t to = at < HEAD ? clear.size : LESSER(from + PIECE_SIZE, clear.size);
		struct hole hole;
		stored.data[at] ^= 1;
		expect_refusal(view, KEY, 0, clear.size);
		expect_refusal(view, KEY, to - 1, 1);
		if (from)
			expect_range(view, &clear, 0, from);
		OK(store_read_around(view, KEY, 0, clear.size, &out, &hole));
		ck_assert(hole.is_there && hole.from == from && hole.to == to);
		buffer_add(&expected, clear.data, clear.size);
		memset(expected.data + from, 0, to - from);
		ck_assert(out.size == clear.size && !memcmp(out.data, expected.data, out.size));
		stored.data[at] ^= 1;
	}
}

TEST_LOOP(a_file_that_is_cut_or_extended_does_not_pass_for_a_whole_one, 2)
{
	SCOPED(buffer_release) struct buffer clear = stored_noise(2 * PIECE_SIZE);
	size_t first = HEAD + SEALED_PIECE_SIZE, whole = stored.size;
	const size_t ends[] = { 0,	   HEAD - 1,	    HEAD,
				HEAD + 1,  HEAD + TAG_SIZE, first - 1,
				first,	   first + 1,	    first + TAG_SIZE,
				whole - 1, whole + 1,	    whole + SEALED_PIECE_SIZE };
	buffer_add(&stored, clear.data, SEALED_PIECE_SIZE);
	for (size_t i = 0; i < COUNT_OF(ends); i++) {
		SCOPED(store_drop) struct store *view = new_view(_i);
		stored.size = ends[i];
		expect_refusal(view, KEY, 0, STORE_MAX_RANGE);
	}
}

TEST(another_name_or_key_or_none_reads_nothing)
{
	SCOPED(buffer_release) struct buffer clear = stored_noise(100), out = { 0 };
	SCOPED(store_drop) struct store *view = new_view(false), *stranger = new_view(false);
	expect_range(view, &clear, 0, 100);
	expect_refusal(view, "folder/object.list", 0, 100);
	identity_new(&identity);
	expect_refusal(stranger, KEY, 0, 100);

	SCOPED(store_drop) struct store *dir = scratch_dir(), *locked = store_sealed(dir, NULL);
	FAILS(ERR_DENIED, store_put(locked, KEY, "clear", 5, WRITE_DATA));
	FAILS(ERR_NOT_FOUND, store_stat(dir, KEY, &(struct store_info){ 0 }));
	FAILS(ERR_DENIED, store_read_range(locked, KEY, 0, 1, &out));
}

TEST(a_reader_goes_on_after_a_repair_has_given_the_file_a_new_key)
{
	SCOPED(buffer_release) struct buffer clear = stored_noise(100);
	SCOPED(store_drop) struct store *view = new_view(false);
	expect_range(view, &clear, 0, 10);
	store_anew(&clear);
	ck_assert_uint_eq(expect_range(view, &clear, 10, 10), 2);
	ck_assert_uint_eq(expect_range(view, &clear, 20, 10), 1);
}

TEST_LOOP(the_view_shows_the_clear_bytes_and_size_of_what_it_writes, COUNT_OF(sizes))
{
	SCOPED(buffer_release) struct buffer clear = stored_noise(sizes[_i]), out = { 0 };
	SCOPED(store_drop) struct store *dir = scratch_dir(), *view = store_sealed(dir, &identity);
	SCOPED(source_drop) struct source *source = NULL;
	struct store_info info;
	put_bytes(view, KEY, &clear);
	OK(store_stat(dir, KEY, &info));
	ck_assert_uint_eq(info.size, sealed_size_of(KEY, clear.size));
	OK(store_stat(view, KEY, &info));
	ck_assert_uint_eq(info.size, clear.size);
	OK(store_read(view, KEY, SIZE_UNKNOWN, NULL, &source));
	OK(source_collect(source, SIZE_MAX, &out));
	ck_assert(out.size == clear.size &&
		  !memcmp(buffer_text(&out), buffer_text(&clear), out.size));
}

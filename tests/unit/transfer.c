/* Work that is done at once: loops over the pool, and the ranges of a download. */
#include <stdatomic.h>

#include "base/pool.h"
#include "store/backend.h"
#include "unit/unit.h"

#define CALLS 20011

static struct error *count_call(size_t index, void *calls)
{
	((atomic_int *)calls)[index]++;
	return NULL;
}

TEST_LOOP(a_loop_calls_each_index_once, 6)
{
	size_t count = (size_t[]){ 0, 1, 97, 98, 1000, CALLS }[_i];
	SCOPED(memory_drop) atomic_int *calls = memory_zeroed(2 * CALLS, sizeof(*calls));
	OK(pool_for(count, 3, count_call, calls));
	for (size_t i = 0; i < 2 * CALLS; i++)
		if (calls[i] != (i < count))
			ck_abort_msg("index %zu of %zu had %d calls", i, count, calls[i]);
}

static struct error *fail_at_five(size_t index, void *last)
{
	*(size_t *)last = index;
	return index == 5 ? error_new(ERR_DENIED, "five") : NULL;
}

TEST(a_failure_ends_a_loop_within_its_run)
{
	size_t last = 0;
	FAILS(ERR_DENIED, pool_for(CALLS, 1, fail_at_five, &last));
	ck_assert_uint_eq(last, 5);
}

#define RANGE (4 * MIB)
#define RANGES 3

/* One file of zeros, of which one range may come from another edition. */
struct zeros {
	struct backend backend;
	unsigned width;
	size_t replaced;
	atomic_int unpinned;
};

static struct error *zeros_get(struct backend *backend, const char *path,
			       struct backend_range *range, struct buffer *out)
{
	struct zeros *zeros = (struct zeros *)backend;
	stamp_set(&range->file_stamp, "%d", range->offset == zeros->replaced * RANGE);
	if (range->stamp && !str_equal(range->stamp, range->file_stamp.text))
		return error_new(ERR_CHANGED, "%s changed", path);
	zeros->unpinned += !range->stamp;
	range->file_size = RANGES * RANGE;
	SCOPED(memory_drop) char *bytes = memory_zeroed(RANGE, 1);
	buffer_add(out, bytes, RANGE);
	return NULL;
}

static void zeros_free(struct backend *backend)
{
	(void)backend;
}

static struct error *read_zeros(struct zeros *zeros, uint64_t size)
{
	static const struct backend_ops ops = { .get = zeros_get, .free = zeros_free };
	zeros->backend = (struct backend){
		&ops, { .width = zeros->width }, .url_prefix = str_copy(""), .pins_reads = true
	};
	SCOPED(store_drop) struct store *store = store_new(&zeros->backend, "file");
	SCOPED(source_drop) struct source *source = NULL;
	TRY(store_read(store, "", size, NULL, &source));
	return source_pump(source, NULL);
}

TEST(ranges_go_with_the_first_if_the_size_is_known_and_the_store_takes_them)
{
	struct zeros known = { .width = 64, .replaced = RANGES }, unknown = known, narrow = known;
	narrow.width = 2;
	OK(read_zeros(&known, RANGES * RANGE));
	ck_assert_int_eq(known.unpinned, RANGES);
	OK(read_zeros(&unknown, SIZE_UNKNOWN));
	ck_assert_int_eq(unknown.unpinned, 1);
	OK(read_zeros(&narrow, RANGES * RANGE));
	ck_assert_int_eq(narrow.unpinned, 2);
}

TEST_LOOP(a_range_of_another_edition_fails_the_read, RANGES)
{
	struct zeros zeros = { .width = 64, .replaced = _i };
	FAILS(ERR_CHANGED, read_zeros(&zeros, RANGES * RANGE));
	FAILS(ERR_CHANGED, read_zeros(&zeros, SIZE_UNKNOWN));
}

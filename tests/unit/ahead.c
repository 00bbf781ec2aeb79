/* Reading a file ahead of its caller, with a thread to spare and without. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/ahead.h"
#include "base/pool.h"
#include "unit/unit.h"

#define LARGE (9 * MIB + 5)

/* No two blocks are alike, so one that comes out of turn shows. */
static unsigned char byte_at(size_t offset)
{
	return (unsigned char)(offset % 251);
}

static FILE *file_of(size_t size)
{
	FILE *file = tmpfile();
	ck_assert_ptr_nonnull(file);
	for (size_t at = 0; at < size; at++)
		fputc(byte_at(at), file);
	ck_assert_int_eq(fseek(file, 0, SEEK_SET), 0);
	return file;
}

static struct span next_span(struct ahead *ahead)
{
	struct span span = { 0 };
	ck_assert_int_eq(ahead_read(ahead, &span), 0);
	return span;
}

static void expect_whole(size_t size, uint64_t expected)
{
	FILE *file = file_of(size);
	struct ahead *ahead = ahead_new(fileno(file), expected);
	size_t at = 0;
	for (struct span span = next_span(ahead); span.size; span = next_span(ahead))
		for (size_t i = 0; i < span.size; i++, at++)
			if (((const unsigned char *)span.data)[i] != byte_at(at))
				ck_abort_msg("byte %zu of %zu is wrong", at, size);
	ck_assert_uint_eq(at, size);
	ck_assert_uint_eq(next_span(ahead).size, 0);
	ahead_free(ahead);
	fclose(file);
}

TEST_LOOP(every_byte_comes_once_and_in_order, 2)
{
	pool_set_limit(1 + _i);
	const size_t sizes[] = { 0, 1, 2 * MIB, 2 * MIB + 1, 4 * MIB, LARGE };
	for (size_t i = 0; i < COUNT_OF(sizes); i++)
		expect_whole(sizes[i], sizes[i]);
}

TEST(the_file_ends_where_it_ends_whatever_was_expected)
{
	expect_whole(100, LARGE);
	expect_whole(LARGE, 3 * MIB);
}

TEST(a_caller_may_stop_early_and_the_rest_stays_unread)
{
	FILE *file = file_of(LARGE);
	struct ahead *ahead = ahead_new(fileno(file), LARGE);
	ck_assert_uint_gt(next_span(ahead).size, 0);
	ahead_free(ahead);
	ck_assert_int_le(lseek(fileno(file), 0, SEEK_CUR), 2 * MIB);
	fclose(file);
}

TEST_LOOP(a_failed_read_keeps_its_cause_and_never_passes_for_the_end, 2)
{
	pool_set_limit(1 + _i);
	SCOPED(fd_drop) int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	ck_assert_int_ge(fd, 0);
	struct ahead *ahead = ahead_new(fd, LARGE);
	for (int call = 0; call < 2; call++) {
		struct span span = { 0 };
		errno = 0;
		int status = ahead_read(ahead, &span), cause = errno;
		ck_assert_int_eq(status, -1);
		ck_assert_int_eq(cause, EBADF);
	}
	ahead_free(ahead);
}

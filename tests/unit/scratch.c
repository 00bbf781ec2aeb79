#include "base/scratch.h"

#include <fcntl.h>
#include <unistd.h>

#include "unit/unit.h"

static struct scratch *new_scratch(void)
{
	struct scratch *scratch = NULL;
	ck_assert_ptr_null(scratch_open(&scratch));
	return scratch;
}

/* Mostly small, but also larger than what is encrypted in one step. */
static size_t some_number(unsigned *seed, size_t limit)
{
	size_t number = (size_t)rand_r(seed) % limit;
	return number >> rand_r(seed) % 12;
}

TEST(reads_give_the_last_bytes_written_and_zeros_elsewhere)
{
	SCOPED(scratch_drop) struct scratch *scratch = new_scratch();
	SCOPED(memory_drop) char *model = memory_zeroed(4 * MIB, 1);
	uint64_t size = 0;
	for (unsigned round = 0, seed = 1; round < 200; round++) {
		SCOPED(buffer_release) struct buffer got = { 0 };
		size_t offset = some_number(&seed, 3 * MIB), length = 1 + some_number(&seed, MIB);
		for (size_t i = 0; i < length; i++)
			model[offset + i] = (char)(round % 5 * (i % 251));
		ck_assert_ptr_null(
			scratch_write(scratch, offset, (struct span){ model + offset, length }));
		size = GREATER(size, offset + length);
		ck_assert_uint_eq(scratch_size(scratch), size);
		offset = some_number(&seed, 3 * MIB), length = 1 + some_number(&seed, MIB);
		ck_assert_ptr_null(scratch_read(scratch, offset, length, &got));
		ck_assert(got.size == length && !memcmp(got.data, model + offset, length));
	}
}

/* Gives the file of a scratch with two equal sectors. It gets the lowest free descriptor. */
static void look_at_disk(char out[8 * KIB])
{
	int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	close(fd);
	SCOPED(scratch_drop) struct scratch *scratch = new_scratch();
	for (size_t i = 0; i < KIB; i++)
		ck_assert_ptr_null(sink_write(scratch_sink(scratch), "a secret", 8));
	ck_assert_int_eq(pread(fd, out, 8 * KIB, 0), 8 * KIB);
}

TEST(the_disk_gets_nothing_clear_and_nothing_twice)
{
	char one[8 * KIB], other[8 * KIB];
	look_at_disk(one);
	look_at_disk(other);
	ck_assert_ptr_null(memmem(one, sizeof(one), "secret", 6));
	ck_assert_ptr_null(memmem(one + 1, sizeof(one) - 1, one, 16));
	ck_assert_ptr_null(memmem(other, sizeof(other), one, 16));
}

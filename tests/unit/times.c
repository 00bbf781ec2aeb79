/* Names, times and durations as text. */
#include "core/dataset/name.h"
#include "store/posix/internal.h"
#include "unit/unit.h"

TEST(a_name_and_its_time_agree_over_the_whole_range)
{
	for (int64_t time = TIME_FIRST; time <= TIME_LAST; time += 137 * DAY + 4567891) {
		char name[NAME_SIZE];
		name_format(time, name);
		if (name_time(name) != time)
			ck_abort_msg("%s is read wrongly", name);
	}
	ck_assert_int_eq(name_time("2024-02-29T23.59.59.999Z"), 1709251199999);
}

TEST(only_a_valid_time_in_the_exact_shape_is_a_name)
{
	static const char *const strays[] = {
		"",
		"2023-02-29T00.00.00.000Z",
		"1900-02-29T00.00.00.000Z",
		"2024-13-01T00.00.00.000Z",
		"2024-01-01T24.00.00.000Z",
		"2024-01-01T00.00.60.000Z",
		"0000-01-01T00.00.00.000Z",
		"2024-01-01T00:00:00.000Z",
		"2024-01-01T00.00.00.000",
		"2024-01-01T00.00.00.000Z.bak",
	};
	for (size_t i = 0; i < COUNT_OF(strays); i++)
		ck_assert_msg(name_time(strays[i]) == TIME_NONE, "%s is a name", strays[i]);
}

TEST(a_time_may_be_spelled_in_many_ways)
{
	static const char *const spellings[] = {
		"2026-03-01",
		"20260301",
		"2026-03-01T00:00",
		"2026-03-01 00:00:00Z",
		"20260301T000000Z",
		"2026-03-01t00:00:00.000000z",
		"2026-03-01T00.00.00.000Z",
		"2026-03-01T02:00+02:00",
		"2026-02-28T18:30:00-0530",
		"2026-03-01 01:00:00 +0100",
		"2026-03-01T00:00:00,0+00",
		"@1772323200",
	};
	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		int64_t time = 0;
		ck_assert_msg(timestamp_parse(spellings[i], &time) && time == 1772323200 * SECOND,
			      "%s is read wrongly", spellings[i]);
	}
}

TEST(what_is_no_time_or_is_ambiguous_is_refused)
{
	static const char *const texts[] = { "",
					     "@",
					     "yesterday",
					     "03/01/2026",
					     "2026-02-30",
					     "2026",
					     "2026-03-01T25:00",
					     "2026-03-01 12:00 CET",
					     "2026-03-01 12:00+2",
					     "2026-03-01 12:00+130",
					     "2026-03-01 12:00+02:",
					     "2026-03-01 12:00+02:60",
					     "2026-03-01 12:00+02:00x",
					     "1772323200",
					     "@99999999999999999999" };
	int64_t time;
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		ck_assert_msg(!timestamp_parse(texts[i], &time), "%s is taken for a time",
			      texts[i]);
}

TEST(a_duration_needs_its_units)
{
	static const char *const refused[] = {
		"", "5", "d", "-1d", "1y", "1d2", "99999999999999999w"
	};
	int64_t duration;
	ck_assert(duration_parse("2w1d12h30m5s7ms", &duration));
	ck_assert_int_eq(duration, 15 * DAY + 12 * HOUR + 30 * MINUTE + 5 * SECOND + 7);
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		ck_assert_msg(!duration_parse(refused[i], &duration), "%s is taken", refused[i]);
}

/* Else one file in a thousand would be taken for one on a file system that keeps whole seconds. */
TEST(a_ctime_is_a_whole_second_only_if_it_has_no_fraction)
{
	ck_assert_int_eq(posix_info(&(struct stat){ .st_ctim = { 7, 0 } }).changed, 7 * SECOND);
	ck_assert_int_gt(posix_info(&(struct stat){ .st_ctim = { 7, 1 } }).changed, 7 * SECOND);
}

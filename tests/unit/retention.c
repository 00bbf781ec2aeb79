/* The keep rules against an oracle that shares no arithmetic with them. */
#include "core/prune/policy.h"

#include <time.h>

#include "unit/unit.h"

#define MAX_VERSIONS 120

static void period_label(int64_t time, enum period period, char out[32])
{
	static const char *const formats[] = { "%Y-%m-%d %H", "%Y-%m-%d", "%G-W%V", "%Y-%m", "%Y" };
	time_t seconds = time / SECOND;
	struct tm fields;
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	strftime(out, 32, formats[period], gmtime_r(&seconds, &fields));
}

/* It is the newest of its period, and fewer than N periods with a version come after. */
static bool calendar_keeps(const int64_t *times, size_t count, size_t index, enum period period,
			   uint64_t wanted)
{
	SCOPED(strlist_release) struct strlist later = { 0 };
	char label[32];
	for (size_t i = 0; i < count; i++) {
		period_label(times[i], period, label);
		if (times[i] > times[index])
			strlist_add(&later, label);
	}
	strlist_sort(&later);
	period_label(times[index], period, label);
	return strlist_find(&later, label) < 0 && later.count < wanted;
}

static unsigned oracle(const struct rules *rules, int64_t now, const int64_t *times, size_t count,
		       size_t index)
{
	unsigned reasons = 0, newer = 0;
	for (size_t i = 0; i < count; i++)
		newer += times[i] > times[index];
	if (newer < rules->last)
		reasons |= KEEP_LAST;
	if (rules->within && times[index] >= now - rules->within)
		reasons |= KEEP_WITHIN;
	for (enum period period = 0; period < PERIODS; period++)
		if (rules->periods[period] &&
		    calendar_keeps(times, count, index, period, rules->periods[period]))
			reasons |= 1U << period;
	return reasons;
}

static int64_t below(int64_t bound)
{
	return (int64_t)(drand48() * (double)bound);
}

TEST_LOOP(the_rules_agree_with_the_oracle, 100)
{
	static const int64_t gaps[] = { 2, 30 * MINUTE, 5 * HOUR, 2 * DAY, 12 * DAY, 200 * DAY };
	srand48(_i);
	/* Around the turn of a year from 2020 on, where ISO weeks and calendar years part. */
	int64_t now = (1577836800 + below(9) * 31557600) * SECOND + below(10 * DAY);
	int64_t times[MAX_VERSIONS], time = now + below(3 * DAY);
	size_t count = 1 + (size_t)below(MAX_VERSIONS);
	for (size_t i = 0; i < count; i++) {
		time -= 1 + below(gaps[below(COUNT_OF(gaps))]);
		times[i] = time -= below(4) ? 0 : time % gaps[1 + below(3)];
	}
	struct rules rules = { (uint64_t)below(5), below(2) * below(40 * DAY) };
	for (enum period period = 0; period < PERIODS; period++)
		rules.periods[period] = (uint64_t)(below(2) * below(30));

	unsigned reasons[MAX_VERSIONS];
	rules_apply(&rules, now, times, count, reasons);
	for (size_t i = 0; i < count; i++)
		ck_assert_uint_eq(reasons[i], oracle(&rules, now, times, count, i));
}

#include "core/prune/retention.h"

#include "core/dataset/name.h"

bool rules_keep_any(const struct rules *rules)
{
	bool any = rules->last || rules->within;
	for (size_t period = 0; period < PERIODS; period++)
		any |= rules->periods[period] > 0;
	return any;
}

/* The first time that a name can have fell on a Monday, so weeks counted from it are ISO's. */
static int64_t period_of(int64_t time, enum period period)
{
	static const int64_t lengths[] = { HOUR, DAY, 7 * DAY };
	if (period < PERIOD_MONTH)
		return (time - TIME_FIRST) / lengths[period];
	struct tm fields = timestamp_to_fields(time);
	return period == PERIOD_YEAR ? fields.tm_year : fields.tm_year * 12 + fields.tm_mon;
}

void rules_apply(const struct rules *rules, int64_t now, const int64_t *times, size_t count,
		 unsigned *reasons)
{
	for (size_t i = 0; i < count; i++) {
		reasons[i] = i < rules->last ? KEEP_LAST : 0;
		if (rules->within && now - times[i] <= rules->within)
			reasons[i] |= KEEP_WITHIN;
	}
	for (enum period period = 0; period < PERIODS; period++) {
		uint64_t left = rules->periods[period];
		for (size_t i = 0; i < count && left; i++) {
			if (i && period_of(times[i], period) == period_of(times[i - 1], period))
				continue;
			reasons[i] |= 1U << period;
			left--;
		}
	}
}

const char *reason_name(unsigned bit_number)
{
	static const char *const names[] = { "hourly",	   "daily",  "weekly", "monthly",
					     "yearly",	   "last",   "within", "latest",
					     "current",	   "tagged", "parent", "in-progress",
					     "other-files" };
	return bit_number < COUNT_OF(names) ? names[bit_number] : NULL;
}

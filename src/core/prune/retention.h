/* The keep rules, a pure function of the versions' times. A version stays if any rule keeps it. */
#pragma once

#include "base/clock.h"

enum period {
	PERIOD_HOUR,
	PERIOD_DAY,
	PERIOD_WEEK,
	PERIOD_MONTH,
	PERIOD_YEAR,
	PERIODS
};

struct rules {
	uint64_t last;
	int64_t within;
	uint64_t periods[PERIODS]; /* the newest of each of the last N that have a version */
};

/* Bits. */
enum reason {
	KEEP_HOURLY = 1 << PERIOD_HOUR,
	KEEP_DAILY = 1 << PERIOD_DAY,
	KEEP_WEEKLY = 1 << PERIOD_WEEK,
	KEEP_MONTHLY = 1 << PERIOD_MONTH,
	KEEP_YEARLY = 1 << PERIOD_YEAR,
	KEEP_LAST = 1 << 5,
	KEEP_WITHIN = 1 << 6,
	KEEP_LATEST = 1 << 7,
	KEEP_CURRENT = 1 << 8, /* the newest that is not dated in the future */
	KEEP_TAGGED = 1 << 9,
	KEEP_PARENT = 1 << 10, /* a commit under way may be building on it */
	KEEP_BUSY = 1 << 11,
	KEEP_OTHER_FILES = 1 << 12, /* its folder holds more than the version */
};

bool rules_keep_any(const struct rules *rules);
/* `times` are newest first. Sets the reasons that the rules give for each. */
void rules_apply(const struct rules *rules, int64_t now, const int64_t *times, size_t count,
		 unsigned *reasons);
/* The name of one reason, or NULL past the last. */
const char *reason_name(unsigned bit_number);

#include "core/dataset/name.h"

#include "base/str.h"

static const char shape[] = "0000-00-00T00.00.00.000Z";

static int number_at(const char *name, size_t start, size_t digits)
{
	int number = 0;
	while (digits--)
		number = number * 10 + (name[start++] - '0');
	return number;
}

static bool has_shape(const char *name)
{
	for (size_t i = 0; i < sizeof(shape); i++)
		if (shape[i] == '0' ? name[i] < '0' || name[i] > '9' : name[i] != shape[i])
			return false;
	return true;
}

/* This runs once for each name in a listing, where strptime() and timegm() would dominate. */
int64_t name_time(const char *name)
{
	static const int days_before[] = { 0,	31,  59,  90,  120, 151, 181,
					   212, 243, 273, 304, 334, 365 };
	if (!has_shape(name))
		return TIME_NONE;
	int year = number_at(name, 0, 4), month = number_at(name, 5, 2);
	int day = number_at(name, 8, 2), hour = number_at(name, 11, 2);
	int minute = number_at(name, 14, 2), second = number_at(name, 17, 2);
	if (!year || !month || month > 12 || !day || hour > 23 || minute > 59 || second > 59)
		return TIME_NONE;
	bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
	if (day > days_before[month] - days_before[month - 1] + (leap && month == 2))
		return TIME_NONE;
	int64_t years = year - 1, days = years * 365 + years / 4 - years / 100 + years / 400;
	days += days_before[month - 1] + (leap && month > 2) + day - 1;
	return TIME_FIRST + days * DAY + hour * HOUR + minute * MINUTE + second * SECOND +
	       number_at(name, 20, 3);
}

char *name_leading(const char *text)
{
	SCOPED(str_drop) char *name = str_slice(text, strnlen(text, NAME_SIZE - 1));
	return name_time(name) == TIME_NONE ? NULL : TAKE(name);
}

void name_format(int64_t time, char out[NAME_SIZE])
{
	timestamp_format(time, '.', out);
}

bool name_from_text(const char *text, char out[NAME_SIZE])
{
	int64_t time;
	if (!timestamp_parse(text, &time) || time < TIME_FIRST || time > TIME_LAST)
		return false;
	name_format(time, out);
	return true;
}

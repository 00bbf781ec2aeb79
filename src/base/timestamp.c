#include "base/timestamp.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <strings.h>

#include "base/str.h"

#define LONGEST_DURATION (10000 * (366 * DAY))

/* Returns false for a date or time that does not exist. */
static bool timestamp_from_fields(const struct tm *fields, int64_t *out)
{
	struct tm normal = *fields;
	*out = timegm(&normal) * SECOND;
	/* timegm() carries 30 February over into March. */
	return normal.tm_mon == fields->tm_mon && normal.tm_mday == fields->tm_mday &&
	       normal.tm_hour == fields->tm_hour && normal.tm_min == fields->tm_min &&
	       normal.tm_sec == fields->tm_sec;
}

static int64_t millis_of(int64_t time)
{
	return (time % SECOND + SECOND) % SECOND;
}

struct tm timestamp_to_fields(int64_t time)
{
	time_t seconds = (time - millis_of(time)) / SECOND;
	struct tm fields = { 0 };
	gmtime_r(&seconds, &fields);
	return fields;
}

static const char *read_fraction(const char *at, int64_t *time)
{
	if ((*at != '.' && *at != ',') || !isdigit((unsigned char)at[1]))
		return at;
	for (int64_t unit = 100; isdigit((unsigned char)*++at); unit /= 10)
		*time += (*at - '0') * unit;
	return at;
}

static const char *read_one_of(const char *at, const char *const *formats, struct tm *fields)
{
	for (; *formats; formats++) {
		struct tm tried = *fields;
		const char *end = strptime(at, *formats, &tried);
		if (end) {
			*fields = tried;
			return end;
		}
	}
	return NULL;
}

/* Moves past two digits and gives their number, or else gives -1. */
static int take_two_digits(const char **at)
{
	if (strspn(*at, "0123456789") < 2)
		return -1;
	int number = ((*at)[0] - '0') * 10 + (*at)[1] - '0';
	*at += 2;
	return number;
}

/* Reads +hh, +hhmm or +hh:mm. strptime()'s %z is an extension, on which C libraries differ. */
static bool read_offset(const char *at, int64_t *time)
{
	if (*at != '+' && *at != '-')
		return false;
	int sign = *at++ == '+' ? 1 : -1, hours = take_two_digits(&at), minutes = 0;
	if (*at) {
		at += *at == ':';
		minutes = take_two_digits(&at);
	}
	*time -= sign * (hours * HOUR + minutes * MINUTE);
	return hours >= 0 && minutes >= 0 && minutes < 60 && !*at;
}

static bool read_zone(const char *at, int64_t *time)
{
	at += strspn(at, " ");
	return !*at || !strcasecmp(at, "Z") || !strcasecmp(at, "UTC") || !strcasecmp(at, "GMT") ||
	       read_offset(at, time);
}

static bool parse_epoch(const char *text, int64_t *out)
{
	size_t digits = strspn(text, "0123456789");
	/* More digits are milliseconds by mistake, and would pass for the far future. */
	if (!digits || digits > 11)
		return false;
	*out = strtoll(text, NULL, 10) * SECOND;
	return !*read_fraction(text + digits, out);
}

bool timestamp_parse(const char *text, int64_t *out)
{
	static const char *const dates[] = { "%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", NULL };
	static const char *const times[] = { "%H:%M:%S", "%H.%M.%S", "%H:%M", NULL };
	static const char *const basic_times[][2] = { { "%H" }, { "%H%M" }, { "%H%M%S" } };
	if (*text == '@')
		return parse_epoch(text + 1, out);
	/*
	 * Insisting on a year of four digits keeps 01/02/03 and a bare number from passing for a
	 * date.
	 */
	size_t digits = strspn(text, "0123456789");
	struct tm fields = { 0 };
	const char *at = digits == 4 || digits == 8 ? read_one_of(text, dates, &fields) : NULL;
	bool has_time = at && *at && strchr("Tt ", *at) && isdigit((unsigned char)at[1]);
	if (has_time) {
		const char *time = at + 1;
		digits = strspn(time, "0123456789");
		at = read_one_of(time, times, &fields);
		if (!at && digits % 2 == 0 && digits <= 6 && (digits == 6 || time[digits] != '.'))
			at = read_one_of(time, basic_times[digits / 2 - 1], &fields);
	}
	if (!at || !timestamp_from_fields(&fields, out))
		return false;
	return read_zone(has_time ? read_fraction(at, out) : at, out);
}

void timestamp_format(int64_t time, char separator, char out[TIMESTAMP_SIZE])
{
	struct tm t = timestamp_to_fields(time);
	char text[96];
	snprintf(text, sizeof(text), "%04d-%02d-%02dT%02d%c%02d%c%02d.%03dZ", t.tm_year + 1900,
		 t.tm_mon + 1, t.tm_mday, t.tm_hour, separator, t.tm_min, separator, t.tm_sec,
		 (int)millis_of(time));
	memcpy(out, text, TIMESTAMP_SIZE - 1);
	out[TIMESTAMP_SIZE - 1] = '\0';
}

static const struct unit {
	const char *name;
	int64_t length;
} units[] = {
	{ "ms", 1 },   { "s", SECOND }, { "m", MINUTE },
	{ "h", HOUR }, { "d", DAY },	{ "w", 7 * DAY },
};

bool duration_parse(const char *text, int64_t *out)
{
	*out = 0;
	if (str_equal(text, "0"))
		return true;
	do {
		size_t digits = strspn(text, "0123456789"), u = 0;
		while (u < COUNT_OF(units) && !str_after(text + digits, units[u].name))
			u++;
		int64_t count = strtoll(text, NULL, 10);
		if (!digits || u == COUNT_OF(units) ||
		    count > (LONGEST_DURATION - *out) / units[u].length)
			return false;
		*out += count * units[u].length;
		text += digits + strlen(units[u].name);
	} while (*text);
	return true;
}

char *duration_format(int64_t duration)
{
	if (duration >= 2 * DAY)
		return str_format("%" PRId64 "d", duration / DAY);
	if (duration >= 2 * HOUR)
		return str_format("%" PRId64 "h", duration / HOUR);
	if (duration >= 2 * MINUTE)
		return str_format("%" PRId64 "m", duration / MINUTE);
	return str_format("%" PRId64 "s", duration / SECOND);
}

/* One "now" for the whole command, or each of many datasets would be asked about another time. */
bool timestamp_parse_typed(const char *text, int64_t *out)
{
	static _Atomic int64_t first_asked;
	int64_t ago, never = 0;
	if (timestamp_parse(text, out))
		return true;
	if (!duration_parse(text, &ago) || ago > clock_now())
		return false;
	atomic_compare_exchange_strong(&first_asked, &never, clock_now());
	*out = first_asked - ago;
	return true;
}

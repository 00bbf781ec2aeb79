/* Times and durations as text. Values are milliseconds; times count from 1970 in UTC. */
#pragma once

#include <time.h>

#include "base/clock.h"

struct tm timestamp_to_fields(int64_t time);

/*
 * Reads ISO 8601 (basic or extended; with T or a space; as little as a date; with dots or colons in
 * the time) or @seconds. A time without an offset is UTC.
 */
bool timestamp_parse(const char *text, int64_t *out);

/* The same, but a duration is allowed too, and means that long ago. */
bool timestamp_parse_typed(const char *text, int64_t *out);

#define TIMESTAMP_SIZE 25
/* 2026-03-01T02:00:00.000Z, with `separator` in place of the colons. */
void timestamp_format(int64_t time, char separator, char out[TIMESTAMP_SIZE]);

/* Reads 90s, 36h or 1d12h. The units are ms, s, m, h, d and w. */
bool duration_parse(const char *text, int64_t *out);
/* Rounds down to the largest fitting unit: 45s, 3h, 12d. */
char *duration_format(int64_t duration);

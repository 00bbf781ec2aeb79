/* A version's name is the UTC time at which it was made, as Kedro writes it. */
#pragma once

#include "base/timestamp.h"

#define NAME_SIZE TIMESTAMP_SIZE
#define TIME_NONE INT64_MIN
/* The times of the first and the last name that can be written: the years 1 to 9999. */
#define TIME_FIRST (-62135596800 * SECOND)
#define TIME_LAST (253402300800 * SECOND - 1)

/* The time that a name such as 2026-03-01T02.00.00.000Z stands for. TIME_NONE for other text. */
int64_t name_time(const char *name);
/* A copy of the valid name that `text` starts with, or NULL. */
char *name_leading(const char *text);
void name_format(int64_t time, char out[NAME_SIZE]);
/* Reads a name, or a time in any spelling that timestamp_parse() takes. */
bool name_from_text(const char *text, char out[NAME_SIZE]);

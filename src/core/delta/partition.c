#include "core/delta/partition.h"

#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#define HIVE_NULL "__HIVE_DEFAULT_PARTITION__"

/* As in Hive, a % that starts no escape stands for itself. NULL if the result is not text. */
static char *unescape(const char *text, size_t length)
{
	SCOPED(buffer_release) struct buffer plain = { 0 };
	for (size_t i = 0; i < length; i++) {
		char byte = text[i];
		if (byte == '%' && i + 2 < length && isxdigit((unsigned char)text[i + 1]) &&
		    isxdigit((unsigned char)text[i + 2])) {
			byte = (char)strtol((char[]){ text[i + 1], text[i + 2], 0 }, NULL, 16);
			i += 2;
		}
		if (!byte)
			return NULL;
		buffer_add(&plain, &byte, 1);
	}
	return str_is_utf8(buffer_text(&plain)) ? buffer_take(&plain) : NULL;
}

static struct error *add_folder(json_t *values, const char *folder, size_t length)
{
	size_t key_length = strcspn(folder, "=/");
	if (!key_length || key_length == length)
		return NULL;
	/* Polars goes by the folder and not by the log, and would read such a value as null. */
	const char *text = folder + key_length + 1, *bare = text + strcspn(text, "=*/");
	if (*bare != '/')
		return error_new(ERR_UNSUPPORTED,
				 "'%c' in a partition's value must be written as %%%02X", *bare,
				 (unsigned)*bare);
	SCOPED(str_drop) char *key = unescape(folder, key_length);
	SCOPED(str_drop) char *value = unescape(text, length - key_length - 1);
	if (!key || !value)
		return error_new(ERR_UNSUPPORTED, "the name of a partition's folder is not text");
	if (json_object_get(values, key))
		return error_new(ERR_UNSUPPORTED, "two of its folders give a value to '%s'", key);
	/* Delta has no empty partition value but null. */
	bool is_null = !*value || str_equal(value, HIVE_NULL);
	json_object_set_new(values, key, is_null ? json_null() : json_string(value));
	return NULL;
}

struct error *delta_partition_values(const char *path, json_t **out)
{
	json_auto_t *values = memory_check(json_object());
	for (const char *at = path, *end; (end = strchr(at, '/')); at = end + 1)
		TRY(error_hint(error_wrap(add_folder(values, at, (size_t)(end - at)), "%s", path),
			       "rename the folder"));
	*out = TAKE(values);
	return NULL;
}

static bool is_long(const char *value)
{
	SCOPED(str_drop) char *again = str_format("%" PRId64, (int64_t)strtoll(value, NULL, 10));
	return str_equal(again, value);
}

static bool is_date(const char *value)
{
	static const char shape[] = "0000-00-00";
	for (size_t i = 0; i < sizeof(shape); i++)
		if (shape[i] == '0' ? !isdigit((unsigned char)value[i]) : value[i] != shape[i])
			return false;
	struct tm given = { .tm_year = (int)strtol(value, NULL, 10) - 1900,
			    .tm_mon = (int)strtol(value + 5, NULL, 10) - 1,
			    .tm_mday = (int)strtol(value + 8, NULL, 10) };
	struct tm carried = given; /* in which 30 February becomes a day of March */
	timegm(&carried);
	return given.tm_year > -1900 && carried.tm_mon == given.tm_mon &&
	       carried.tm_mday == given.tm_mday;
}

const char *delta_partition_type(const char *value)
{
	return is_long(value) ? "long" : is_date(value) ? "date" : "string";
}

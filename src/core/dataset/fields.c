#include "core/dataset/fields.h"

const char *record_text(const json_t *line, const char *field)
{
	return json_string_value(json_object_get(line, field));
}

bool record_is(const json_t *line, const char *type)
{
	return str_equal(record_text(line, "type"), type);
}

void record_set(json_t *line, const char *field, const char *value)
{
	if (value)
		json_object_set_new(line, field, json_string(value));
}

uint64_t record_number(const json_t *line, const char *field)
{
	json_int_t number = json_integer_value(json_object_get(line, field));
	return (uint64_t)GREATER(number, 0);
}

void record_set_number(json_t *line, const char *field, uint64_t number)
{
	json_object_set_new(line, field, json_integer((json_int_t)number));
}

struct totals record_totals(const json_t *line)
{
	return (struct totals){ record_number(line, "files"), record_number(line, "bytes"),
				record_number(line, "unhashed") };
}

void record_set_totals(json_t *line, struct totals totals)
{
	record_set_number(line, "files", totals.files);
	record_set_number(line, "bytes", totals.bytes);
	if (totals.unhashed)
		record_set_number(line, "unhashed", totals.unhashed);
}

bool record_flag(const json_t *line, const char *field)
{
	return json_is_true(json_object_get(line, field));
}

void record_set_flag(json_t *line, const char *field, bool flag)
{
	if (flag)
		json_object_set_new(line, field, json_true());
}

bool record_hash(const json_t *line, struct hash *out)
{
	const char *text = record_text(line, "xxh128");
	return text && hash_parse(text, out);
}

void record_set_hash(json_t *line, struct hash hash)
{
	char text[HASH_TEXT_SIZE];
	hash_format(hash, text);
	record_set(line, "xxh128", text);
}

/* Reading JSON objects that come from outside. What is missing or of another type gives NULL. */
#pragma once

#include <jansson.h>

#include "base/str.h"

static inline json_t *json_parse_object(const struct buffer *text)
{
	json_auto_t *value = json_loadb(buffer_text(text), text->size, 0, NULL);
	return json_is_object(value) ? TAKE(value) : NULL;
}

/* A member that is a string, and not empty. */
static inline const char *json_member_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));
	return text && *text ? text : NULL;
}

/* What is not UTF-8 is left out. */
static inline json_t *json_of_strings(const struct strlist *list)
{
	json_t *array = memory_check(json_array());
	for (size_t i = 0; i < list->count; i++)
		json_array_append_new(array, json_string(list->items[i]));
	return array;
}

/* Adds the strings of an array. */
static inline void json_to_strings(const json_t *array, struct strlist *out)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (json_is_string(json_array_get(array, i)))
			strlist_add(out, json_string_value(json_array_get(array, i)));
}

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

/*
 * docker --env-file keeps the quotes around a value, and a file from Windows leaves a CR after it.
 * The environment itself is not mended, because child processes must get it as the user set it.
 */
#include <pthread.h>

#include "base/str.h"

/* Callers only borrow a value, so each cleaned value is kept until the process ends. */
static const char *keep(const char *text, size_t length)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct strlist kept;
	SCOPED(str_drop) char *value = str_slice(text, length);
	pthread_mutex_lock(&lock);
	size_t i = 0;
	while (i < kept.count && !str_equal(kept.items[i], value))
		i++;
	if (i == kept.count)
		strlist_take(&kept, TAKE(value));
	const char *found = kept.items[i];
	pthread_mutex_unlock(&lock);
	return found;
}

/* In 'a' 'b' the first and the last quote are no pair. */
static bool is_quoted(const char *text, size_t length)
{
	return length >= 2 && (*text == '"' || *text == '\'') &&
	       strchr(text + 1, *text) == text + length - 1;
}

const char *str_env(const char *name)
{
	const char *value = getenv(name);
	if (!value)
		return NULL;
	size_t length = strlen(value);
	while (length && strchr("\r\n", value[length - 1]))
		length--;
	if (is_quoted(value, length)) {
		value++;
		length -= 2;
	}
	if (!length)
		return NULL;
	return value[length] ? keep(value, length) : value;
}

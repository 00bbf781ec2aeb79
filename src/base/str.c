#include "base/str.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>

char *str_copy(const char *text)
{
	return text ? memory_check(strdup(text)) : NULL;
}

char *str_slice(const char *text, size_t length)
{
	return memory_check(strndup(text, length));
}

char *str_trim(const char *text)
{
	text += strspn(text, " \t\r\n");
	size_t length = strlen(text);
	while (length && strchr(" \t\r\n", text[length - 1]))
		length--;
	return str_slice(text, length);
}

char *str_vformat(const char *format, va_list args)
{
	char *text;
	return memory_check(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *str_format(const char *format, ...)
{
	return STR_FORMAT_ARGS(format);
}

void str_replace(char **slot, char *owned)
{
	free(*slot);
	*slot = owned;
}

const char *str_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);
	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool str_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);
	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

int str_compare_numbered(const char *a, const char *b)
{
	for (;;) {
		size_t in_a = strspn(a, "0123456789"), in_b = strspn(b, "0123456789");
		size_t run = in_a && in_b ? in_a : 1;
		int order = in_a && in_b && in_a != in_b ? (in_a > in_b) - (in_a < in_b)
							 : strncmp(a, b, run);
		if (order || !*a)
			return order;
		a += run;
		b += run;
	}
}

const char *str_skip_bom(const char *text)
{
	const char *rest = str_after(text, "\xef\xbb\xbf");
	return rest ? rest : text;
}

/* Text ends up in JSON records, so jansson is the judge of what is valid. */
bool str_is_utf8(const char *text)
{
	json_auto_t *string = json_string(text);
	return string != NULL;
}

bool str_to_u64(const char *text, uint64_t *out)
{
	if (!*text || text[strspn(text, "0123456789")])
		return false;
	errno = 0;
	*out = strtoull(text, NULL, 10);
	return errno == 0;
}

void str_hex(const void *bytes, size_t size, char *out)
{
	static const char digits[] = "0123456789abcdef";
	for (const unsigned char *byte = bytes; size--; byte++) {
		*out++ = digits[*byte >> 4];
		*out++ = digits[*byte & 15];
	}
	*out = '\0';
}

void buffer_reserve(struct buffer *buffer, size_t more)
{
	buffer->data = memory_grow(buffer->data, &buffer->capacity, buffer->size + more + 1, 1);
	buffer->data[buffer->size] = '\0';
}

void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
	buffer_reserve(buffer, size);
	if (size)
		memcpy(buffer->data + buffer->size, data, size);
	buffer->size += size;
	buffer->data[buffer->size] = '\0';
}

void buffer_add_little(struct buffer *buffer, uint64_t number, size_t size)
{
	unsigned char bytes[sizeof(number)];
	for (size_t i = 0; i < size; i++)
		bytes[i] = (unsigned char)(number >> 8 * i);
	buffer_add(buffer, bytes, size);
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
	SCOPED(str_drop) char *text = STR_FORMAT_ARGS(format);
	buffer_add(buffer, text, strlen(text));
}

const char *buffer_text(const struct buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
	buffer->size = size;
	if (buffer->data)
		buffer->data[size] = '\0';
}

void buffer_clear(struct buffer *buffer)
{
	buffer_truncate(buffer, 0);
}

char *buffer_take(struct buffer *buffer)
{
	buffer_reserve(buffer, 0);
	char *data = buffer->data;
	*buffer = (struct buffer){ 0 };
	return data;
}

void buffer_release(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

void strlist_take(struct strlist *list, char *owned)
{
	ARRAY_PUSH(list, owned);
}

void strlist_terminate(struct strlist *list)
{
	strlist_take(list, NULL);
	list->count--;
}

void strlist_add(struct strlist *list, const char *text)
{
	strlist_take(list, str_copy(text));
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strlist_sort(struct strlist *list)
{
	ARRAY_SORT(list, compare_strings);
	size_t kept = 0;
	for (size_t i = 0; i < list->count; i++) {
		if (kept && str_equal(list->items[kept - 1], list->items[i]))
			free(list->items[i]);
		else
			list->items[kept++] = list->items[i];
	}
	list->count = kept;
}

ptrdiff_t strlist_find(const struct strlist *list, const char *text)
{
	if (!list->count)
		return -1;
	char **found = bsearch(&text, list->items, list->count, sizeof(char *), compare_strings);
	return found ? found - list->items : -1;
}

char *strlist_join(const struct strlist *list, const char *separator)
{
	struct buffer joined = { 0 };
	for (size_t i = 0; i < list->count; i++)
		buffer_format(&joined, "%s%s", i ? separator : "", list->items[i]);
	return buffer_take(&joined);
}

void strlist_release(struct strlist *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strlist){ 0 };
}

size_t str_lower_bound(const void *items, size_t count, size_t size, size_t offset,
		       const char *text)
{
	size_t low = 0, high = count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const char *key;
		memcpy(&key, (const char *)items + middle * size + offset, sizeof(key));
		if (strcmp(key, text) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+:@,"

char *str_shell_word(const char *text)
{
	if (*text && !text[strspn(text, PLAIN)])
		return str_copy(text);
	bool is_printable = mbstowcs(NULL, text, 0) != (size_t)-1;
	struct buffer word = { 0 };
	buffer_add(&word, "'", 1);
	for (const char *at = text; *at; at++) {
		/* A message escapes a control character, and only $'...' reads that back. */
		if ((unsigned char)*at < ' ' || *at == 0x7f || (*at & 0x80 && !is_printable))
			buffer_format(&word, "'$'\\%03o''", (unsigned char)*at);
		else if (*at == '\'')
			buffer_format(&word, "'\"'\"'");
		else
			buffer_add(&word, at, 1);
	}
	buffer_add(&word, "'", 1);
	return buffer_take(&word);
}

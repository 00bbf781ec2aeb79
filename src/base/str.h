/* Strings, a growing byte buffer and a list of strings. What returns `char *` allocates it. */
#pragma once

#include <stdarg.h>
#include <string.h>

#include "base/memory.h"

char *str_copy(const char *text); /* NULL for NULL */
char *str_slice(const char *text, size_t length) __attribute__((returns_nonnull));
/* Without the white space at either end. */
char *str_trim(const char *text) __attribute__((returns_nonnull));
char *str_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *str_vformat(const char *format, va_list args) PRINTF_LIKE(1, 0)
	__attribute__((returns_nonnull));
/* Frees *slot and gives it `owned`. */
void str_replace(char **slot, char *owned);
DEFINE_DROP(str_drop, char, free)

/* Formats the variable arguments of the calling function. */
#define STR_FORMAT_ARGS(format)                                \
	__extension__({                                        \
		va_list args_;                                 \
		va_start(args_, format);                       \
		char *formatted_ = str_vformat(format, args_); \
		va_end(args_);                                 \
		formatted_;                                    \
	})

/* NULL equals only NULL. */
static inline bool str_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

/* The rest of `text` after `prefix`, or NULL if it does not start so. */
const char *str_after(const char *text, const char *prefix);
bool str_ends_with(const char *text, const char *suffix);
/* As strcmp(), but a run of digits goes by its length first, so that epoch-9 precedes epoch-10. */
int str_compare_numbered(const char *a, const char *b);

/* Past the byte order mark that some editors put at the start of a file, if that is there. */
const char *str_skip_bom(const char *text);
bool str_is_utf8(const char *text);
/* The text as one word of a shell command in a hint, in quotes if it needs them. */
char *str_shell_word(const char *text) __attribute__((returns_nonnull));
/* Accepts decimal digits and nothing else. */
bool str_to_u64(const char *text, uint64_t *out);
/* Writes 2 * size lower-case digits and a NUL. */
void str_hex(const void *bytes, size_t size, char *out);
/*
 * An environment variable, or NULL if it is unset or empty. What an env file leaves on a value is
 * taken off: the line's end, and one pair of quotes around the whole. Thread-safe; see env.c.
 */
const char *str_env(const char *name);

/* Once anything was added, `data` has a NUL after its `size` bytes. */
struct buffer {
	char *data;
	size_t size, capacity;
};

void buffer_reserve(struct buffer *buffer, size_t more);
void buffer_add(struct buffer *buffer, const void *data, size_t size);
/* The lowest `size` bytes of the number, the least first. little_endian() reads them. */
void buffer_add_little(struct buffer *buffer, uint64_t number, size_t size);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* The contents as a string, "" if there are none. */
const char *buffer_text(const struct buffer *buffer);
/* Ends the contents at `size`, which lies within what was reserved. */
void buffer_truncate(struct buffer *buffer, size_t size);
void buffer_clear(struct buffer *buffer);
char *buffer_take(struct buffer *buffer) __attribute__((returns_nonnull));
void buffer_release(struct buffer *buffer);

static inline uint64_t little_endian(const void *bytes, size_t size)
{
	uint64_t number = 0;
	for (size_t i = 0; i < size; i++)
		number |= (uint64_t)((const unsigned char *)bytes)[i] << 8 * i;
	return number;
}

/* Owns its strings. */
struct strlist {
	char **items;
	size_t count, capacity;
};

void strlist_take(struct strlist *list, char *owned);
/* Puts a NULL after the strings, so that `items` is an argv until the next change. */
void strlist_terminate(struct strlist *list);
void strlist_add(struct strlist *list, const char *text);
/* Sorts bytewise and drops repeats. */
void strlist_sort(struct strlist *list);
/* The index of `text` in a sorted list, or -1. */
ptrdiff_t strlist_find(const struct strlist *list, const char *text);
char *strlist_join(const struct strlist *list, const char *separator);
void strlist_release(struct strlist *list);

/* Among structs sorted by a string, the index of the first whose `field` is not below `text`. */
#define STR_LOWER_BOUND(items, count, field, text) \
	str_lower_bound(items, count, sizeof(*(items)), offsetof(__typeof__(*(items)), field), text)
size_t str_lower_bound(const void *items, size_t count, size_t size, size_t offset,
		       const char *text);

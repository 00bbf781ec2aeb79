#include "base/numbers/headers.h"

#include <jansson.h>

#include "base/hash.h"

#define LONGEST_SAFETENSORS_HEADER ((size_t)16 << 20)
#define LONGEST_NPY_HEADER 4096
#define LONGEST_DESCRIPTION 4096
/* No sum or product of offsets below this overflows. */
#define LARGEST_OFFSET ((uint64_t)1 << 56)

size_t safetensors_header_size(const char lead[HEADER_LEAD])
{
	uint64_t size = little_endian(lead, 8);
	return lead[8] == '{' && size >= HEADER_LEAD && size <= LONGEST_SAFETENSORS_HEADER
		       ? 8 + (size_t)size
		       : 0;
}

/*
 * The end of the string or the object that starts at `at`, or NULL. jansson takes up to a hundred
 * times the text's size in memory, so it gets the header in pieces.
 */
static const char *end_of_value(const char *at, const char *end)
{
	bool in_string = false;
	for (size_t depth = 0; at < end; at++) {
		if (in_string && *at == '\\' && at + 1 < end)
			at++;
		else if (*at == '"')
			in_string = !in_string;
		else if (!in_string)
			depth = depth + (*at == '{') - (*at == '}');
		if (!in_string && !depth)
			return at + 1;
	}
	return NULL;
}

static uint8_t width_of(const char *type)
{
	if (str_equal(type, "BF16") || str_equal(type, "F16"))
		return 2;
	return str_equal(type, "F32") ? 4 : str_equal(type, "F64") ? 8 : 0;
}

static void add_described(struct span name, struct span description, uint64_t data,
			  struct tensor_list *out)
{
	json_auto_t *object = description.size <= LONGEST_DESCRIPTION
				      ? json_loadb(description.data, description.size, 0, NULL)
				      : NULL;
	const char *type;
	json_int_t start, end;
	if (!json_unpack(object, "{ss s[II]}", "dtype", &type, "data_offsets", &start, &end) &&
	    width_of(type) && start >= 0 && start < end && (uint64_t)end < LARGEST_OFFSET)
		ARRAY_PUSH(out,
			   (struct tensor){ data + (uint64_t)start, data + (uint64_t)end,
					    hash_short(name.data, name.size), width_of(type) });
}

static int compare_starts(const void *a, const void *b)
{
	const struct tensor *one = a, *other = b;
	return (one->start > other->start) - (one->start < other->start);
}

void safetensors_parse(struct span header, struct tensor_list *out)
{
	const char *at = (const char *)header.data + 9, *end = at + header.size - 9;
	for (const char *name; (name = memchr(at, '"', (size_t)(end - at)));) {
		const char *name_end = end_of_value(name, end);
		const char *value =
			name_end ? memchr(name_end, '{', (size_t)(end - name_end)) : NULL;
		at = value ? end_of_value(value, end) : NULL;
		if (!at) {
			out->count = 0;
			return;
		}
		add_described((struct span){ name, (size_t)(name_end - name) },
			      (struct span){ value, (size_t)(at - value) }, header.size, out);
	}
	ARRAY_SORT(out, compare_starts);
	for (size_t i = 1; i < out->count; i++)
		if (out->items[i].start < out->items[i - 1].end)
			out->count = 0;
}

size_t npy_header_size(const char lead[HEADER_LEAD])
{
	size_t digits = lead[6] == 1 ? 2 : 4;
	uint64_t size = 8 + digits + little_endian(lead + 8, digits);
	return !memcmp(lead, "\x93NUMPY", 6) && size > HEADER_LEAD && size <= LONGEST_NPY_HEADER
		       ? (size_t)size
		       : 0;
}

/* The header is a Python dictionary, such as {'descr': '<f4', ..., 'shape': (3, 768), }. */
void npy_parse(const char *header, size_t size, struct tensor_list *out)
{
	size_t lead = header[6] == 1 ? 10 : 12;
	SCOPED(str_drop) char *text = str_slice(header + lead, size - lead);
	const char *type = strstr(text, "'descr': '<f"), *at = strstr(text, "'shape': (");
	if (!type || !at)
		return;
	type += strlen("'descr': '<f");
	if (!*type || !strchr("248", *type) || type[1] != '\'')
		return;
	uint64_t width = (uint64_t)(*type - '0'), bytes = width;
	for (at += strlen("'shape': ("); *at != ')'; at += strspn(at, "L, ")) {
		char *rest;
		uint64_t length = strtoull(at, &rest, 10);
		if (!length || length >= LARGEST_OFFSET / bytes)
			return;
		bytes *= length;
		at = rest;
	}
	ARRAY_PUSH(out, (struct tensor){ size, size + bytes, hash_short(text, strlen(text)),
					 (uint8_t)width, .may_be_table = true });
}

#include "base/parquet/plain.h"

#define PAGE_STORED_SIZE 3 /* the id of that field in a page's header */
#define NO_LEVEL 255

struct levels {
	struct thrift_reader runs;
	uint64_t left; /* in this run */
	unsigned level;
};

struct cursor {
	struct levels repetitions, definitions;
	struct thrift_reader values;
	uint64_t booleans; /* those left in the last byte, below a 1 that marks their end */
};

struct plain_reader {
	struct plain_schema schema;
	struct cursor *cursors;
	struct thrift_reader group;
};

static struct span read_sized(struct thrift_reader *reader)
{
	return thrift_read_bytes(reader, (size_t)thrift_read_fixed(reader, 4));
}

static void open_page(struct thrift_reader *group, enum plain_role role, struct cursor *out)
{
	size_t size = 0;
	for (struct thrift_field field = { 0 }; thrift_next(group, &field);) {
		if (field.id == PAGE_STORED_SIZE)
			size = (size_t)thrift_read_int(group, field.type);
		else
			thrift_skip(group, field.type);
	}
	out->values.rest = thrift_read_bytes(group, size);
	if (role != PLAIN_SCALAR)
		out->repetitions.runs.rest = read_sized(&out->values);
	out->definitions.runs.rest = read_sized(&out->values);
}

struct plain_reader *plain_reader_new(struct plain_schema schema, struct span group)
{
	struct plain_reader *reader = NEW(struct plain_reader);
	*reader = (struct plain_reader){ schema, memory_zeroed(schema.count, sizeof(struct cursor)),
					 .group.rest = group };
	for (size_t i = 0; i < schema.count; i++)
		open_page(&reader->group, schema.columns[i].role, &reader->cursors[i]);
	return reader;
}

void plain_reader_free(struct plain_reader *reader)
{
	free(reader->cursors);
	free(reader);
}

static unsigned peek_level(struct levels *levels)
{
	if (!levels->left && levels->runs.rest.size) {
		levels->left = thrift_read_varint(&levels->runs) >> 1;
		levels->level = (unsigned)thrift_read_fixed(&levels->runs, 1);
	}
	return levels->left && !levels->runs.failed ? levels->level : NO_LEVEL;
}

static unsigned take_level(struct levels *levels)
{
	unsigned level = peek_level(levels);
	levels->left -= level != NO_LEVEL;
	return level;
}

/* The definition level of the next value. */
static unsigned step(struct cursor *cursor)
{
	take_level(&cursor->repetitions);
	return take_level(&cursor->definitions);
}

static json_t *read_scalar(struct cursor *cursor, enum parquet_type type)
{
	json_auto_t *value = NULL;
	if (type == PARQUET_BYTES) {
		struct span text = read_sized(&cursor->values);
		value = memchr(text.data, 0, text.size) ? NULL : json_stringn(text.data, text.size);
	} else if (type == PARQUET_BOOLEAN) {
		if (cursor->booleans <= 1)
			cursor->booleans = 0x100 | thrift_read_fixed(&cursor->values, 1);
		value = json_boolean(cursor->booleans & 1);
		cursor->booleans >>= 1;
	} else if (type == PARQUET_INT32) {
		value = json_integer((int32_t)thrift_read_fixed(&cursor->values, 4));
	} else {
		value = json_integer((int64_t)thrift_read_fixed(&cursor->values, 8));
	}
	return cursor->values.failed ? NULL : TAKE(value);
}

/* Each item takes bytes of a page, so a run of levels cannot make a list or a map outgrow it. */
static json_t *read_list(struct cursor *cursor, unsigned depth, unsigned level)
{
	json_auto_t *list = memory_check(json_array());
	for (; level == depth + 2;
	     level = peek_level(&cursor->repetitions) == 1 ? step(cursor) : depth)
		if (json_array_append_new(list, read_scalar(cursor, PARQUET_BYTES)))
			return NULL;
	return level == depth ? TAKE(list) : NULL;
}

static json_t *read_map(struct cursor *keys, struct cursor *values, unsigned depth, unsigned level)
{
	json_auto_t *map = memory_check(json_object());
	if (level == depth)
		return step(values) == depth ? TAKE(map) : NULL;
	for (; level == depth + 1;
	     level = peek_level(&keys->repetitions) == 1 ? step(keys) : depth) {
		json_auto_t *key = read_scalar(keys, PARQUET_BYTES);
		json_t *value = step(values) == depth + 2 ? read_scalar(values, PARQUET_BYTES)
							  : json_null();
		if (json_object_set_new(map, json_string_value(key), value))
			return NULL;
	}
	return level == depth ? TAKE(map) : NULL;
}

static json_t *object_in(json_t *parent, const char *name)
{
	if (!json_object_get(parent, name))
		json_object_set_new(parent, name, json_object());
	return json_object_get(parent, name);
}

static bool read_member(const struct plain_column *column, struct cursor *cursor, json_t *parent)
{
	unsigned depth = plain_depth(column), level = step(cursor);
	for (unsigned i = 0; i < LESSER(level, depth - 1); i++)
		parent = object_in(parent, column->path[i]);
	if (level < depth)
		return column->role != PLAIN_KEYS || step(cursor + 1) == level;
	json_t *value = column->role == PLAIN_KEYS ? read_map(cursor, cursor + 1, depth, level)
			: column->role == PLAIN_ELEMENTS ? read_list(cursor, depth, level)
			: level == depth		 ? read_scalar(cursor, column->type)
							 : NULL;
	return json_object_set_new(parent, column->path[depth - 1], value) == 0;
}

json_t *plain_read_row(struct plain_reader *reader)
{
	json_auto_t *row = memory_check(json_object());
	for (size_t i = 0; i < reader->schema.count; i++) {
		const struct plain_column *column = &reader->schema.columns[i];
		if (column->role != PLAIN_VALUES && !read_member(column, &reader->cursors[i], row))
			return NULL;
	}
	return TAKE(row);
}

bool plain_is_at_end(const struct plain_reader *reader)
{
	for (size_t i = 0; i < reader->schema.count; i++) {
		const struct cursor *cursor = &reader->cursors[i];
		if (cursor->definitions.left || cursor->definitions.runs.rest.size ||
		    cursor->values.rest.size)
			return false;
	}
	return !reader->group.failed && !reader->group.rest.size;
}

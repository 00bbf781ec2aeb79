/* The ids of fields are those of parquet.thrift, in apache/parquet-format. */
#include "base/parquet/plain.h"

enum {
	ENCODING_PLAIN,
	ENCODING_RLE = 3
};
enum {
	CONVERTED_NONE = -1,
	CONVERTED_UTF8,
	CONVERTED_MAP,
	CONVERTED_LIST = 3
};
enum {
	DATA_PAGE = 0,
	UNCOMPRESSED = 0
};

/* The names that Parquet prescribes below a list or a map. */
static const char *const inner_names[][2] = {
	[PLAIN_ELEMENTS] = { "list", "element" },
	[PLAIN_KEYS] = { "key_value", "key" },
	[PLAIN_VALUES] = { "key_value", "value" },
};

struct page {
	struct buffer repetitions, definitions; /* a byte for each */
	struct buffer values;
	size_t booleans;
};

struct plain_writer {
	struct plain_schema schema;
	struct page *pages;
	int64_t rows, all_rows;
	struct buffer groups; /* the footer's account of each row group */
	size_t group_count;
};

struct plain_writer *plain_writer_new(struct plain_schema schema)
{
	struct plain_writer *writer = NEW(struct plain_writer);
	*writer = (struct plain_writer){ schema, memory_zeroed(schema.count, sizeof(struct page)) };
	return writer;
}

static void page_release(struct page *page)
{
	buffer_release(&page->repetitions);
	buffer_release(&page->definitions);
	buffer_release(&page->values);
	*page = (struct page){ 0 };
}

void plain_writer_free(struct plain_writer *writer)
{
	for (size_t i = 0; i < writer->schema.count; i++)
		page_release(&writer->pages[i]);
	buffer_release(&writer->groups);
	free(writer->pages);
	free(writer);
}

static void add_levels(struct page *page, bool repeats, unsigned definition)
{
	thrift_put_fixed(&page->repetitions, repeats, 1);
	thrift_put_fixed(&page->definitions, definition, 1);
}

static bool add_text(struct page *page, const char *text)
{
	if (text) {
		thrift_put_fixed(&page->values, strlen(text), 4);
		buffer_add(&page->values, text, strlen(text));
	}
	return text != NULL;
}

static bool add_scalar(struct page *page, enum parquet_type type, const json_t *value)
{
	if (type == PARQUET_BYTES)
		return add_text(page, json_string_value(value));
	if (type != PARQUET_BOOLEAN) {
		thrift_put_fixed(&page->values, (uint64_t)json_integer_value(value),
				 type == PARQUET_INT32 ? 4 : 8);
		return json_is_integer(value);
	}
	unsigned bit = page->booleans++ % 8;
	if (!bit)
		thrift_put_fixed(&page->values, 0, 1);
	((uint8_t *)page->values.data)[page->values.size - 1] |=
		(uint8_t)(json_is_true(value) << bit);
	return json_is_boolean(value);
}

static bool add_list(struct page *page, unsigned depth, const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		add_levels(page, i > 0, depth + 2);
		if (!add_text(page, json_string_value(json_array_get(list, i))))
			return false;
	}
	if (!json_array_size(list))
		add_levels(page, false, depth);
	return json_is_array(list);
}

static bool add_map(struct page *page, enum plain_role role, unsigned depth, json_t *map)
{
	const char *key;
	json_t *value;
	bool repeats = false;
	json_object_foreach (map, key, value) {
		bool has_value = role == PLAIN_VALUES && !json_is_null(value);
		add_levels(page, repeats, depth + 1 + has_value);
		repeats = true;
		if (role == PLAIN_KEYS)
			add_text(page, key);
		if (has_value && !add_text(page, json_string_value(value)))
			return false;
	}
	if (!repeats)
		add_levels(page, false, depth);
	return json_is_object(map);
}

static bool add_to_page(struct page *page, const struct plain_column *column, const json_t *row)
{
	json_t *value = NULL;
	unsigned depth = 0;
	for (; column->path[depth]; depth++) {
		value = json_object_get(depth ? value : row, column->path[depth]);
		if (!value || json_is_null(value)) {
			add_levels(page, false, depth);
			return true;
		}
	}
	if (column->role == PLAIN_ELEMENTS)
		return add_list(page, depth, value);
	if (column->role != PLAIN_SCALAR)
		return add_map(page, column->role, depth, value);
	add_levels(page, false, depth);
	return add_scalar(page, column->type, value);
}

struct error *plain_add_row(struct plain_writer *writer, const json_t *row)
{
	for (size_t i = 0; i < writer->schema.count; i++) {
		const struct plain_column *column = &writer->schema.columns[i];
		if (!add_to_page(&writer->pages[i], column, row))
			return error_new(ERR_FAILED, "the value of %s has the wrong type",
					 column->path[plain_depth(column) - 1]);
	}
	writer->rows++;
	return NULL;
}

size_t plain_gathered(const struct plain_writer *writer)
{
	size_t size = 0;
	for (size_t i = 0; i < writer->schema.count; i++)
		size += writer->pages[i].values.size + 2 * writer->pages[i].definitions.size;
	return size;
}

/* As runs of one level, after their size. */
static void put_levels(struct buffer *out, const struct buffer *levels)
{
	SCOPED(buffer_release) struct buffer runs = { 0 };
	for (size_t start = 0, end = 0; start < levels->size; start = end) {
		while (end < levels->size && levels->data[end] == levels->data[start])
			end++;
		thrift_put_varint(&runs, (end - start) << 1);
		buffer_add(&runs, &levels->data[start], 1);
	}
	thrift_put_fixed(out, runs.size, 4);
	buffer_add(out, buffer_text(&runs), runs.size);
}

static void put_page(struct buffer *out, const struct plain_column *column, const struct page *page)
{
	SCOPED(buffer_release) struct buffer body = { 0 };
	if (column->role != PLAIN_SCALAR)
		put_levels(&body, &page->repetitions);
	put_levels(&body, &page->definitions);
	buffer_add(&body, buffer_text(&page->values), page->values.size);

	struct thrift_writer header = { out };
	thrift_put_i32(&header, 1, DATA_PAGE);
	thrift_put_i32(&header, 2, (int32_t)body.size); /* uncompressed */
	thrift_put_i32(&header, 3, (int32_t)body.size); /* as stored */
	struct thrift_writer data = thrift_put_struct(&header, 5);
	thrift_put_i32(&data, 1, (int32_t)page->definitions.size);
	thrift_put_i32(&data, 2, ENCODING_PLAIN); /* of the values */
	thrift_put_i32(&data, 3, ENCODING_RLE);	  /* of the definition levels */
	thrift_put_i32(&data, 4, ENCODING_RLE);	  /* of the repetition levels */
	thrift_end_struct(&data);
	thrift_end_struct(&header);
	buffer_add(out, body.data, body.size);
}

static void describe_chunk(struct thrift_writer *group, const struct plain_column *column,
			   const struct page *page, uint64_t offset, size_t size)
{
	unsigned depth = plain_depth(column), inner = column->role == PLAIN_SCALAR ? 0 : 2;
	struct thrift_writer chunk = thrift_put_struct(group, THRIFT_ITEM);
	thrift_put_i64(&chunk, 2, 0); /* an offset that is required, and has no use */
	struct thrift_writer about = thrift_put_struct(&chunk, 3);
	thrift_put_i32(&about, 1, column->type);
	thrift_put_list(&about, 2, THRIFT_I32, 2);
	thrift_put_i32(&about, THRIFT_ITEM, ENCODING_PLAIN);
	thrift_put_i32(&about, THRIFT_ITEM, ENCODING_RLE);
	thrift_put_list(&about, 3, THRIFT_BINARY, depth + inner);
	for (unsigned i = 0; i < depth + inner; i++)
		thrift_put_text(&about, THRIFT_ITEM,
				i < depth ? column->path[i] : inner_names[column->role][i - depth]);
	thrift_put_i32(&about, 4, UNCOMPRESSED);
	thrift_put_i64(&about, 5, (int64_t)page->definitions.size);
	thrift_put_i64(&about, 6, (int64_t)size); /* uncompressed */
	thrift_put_i64(&about, 7, (int64_t)size); /* as stored */
	thrift_put_i64(&about, 9, (int64_t)offset);
	thrift_end_struct(&about);
	thrift_end_struct(&chunk);
}

void plain_take_group(struct plain_writer *writer, uint64_t offset, struct buffer *out)
{
	struct thrift_writer group = { &writer->groups };
	buffer_clear(out);
	thrift_put_list(&group, 1, THRIFT_STRUCT, writer->schema.count);
	for (size_t i = 0; i < writer->schema.count; i++) {
		const struct plain_column *column = &writer->schema.columns[i];
		size_t start = out->size;
		put_page(out, column, &writer->pages[i]);
		describe_chunk(&group, column, &writer->pages[i], offset + start,
			       out->size - start);
		page_release(&writer->pages[i]);
	}
	thrift_put_i64(&group, 2, (int64_t)out->size);
	thrift_put_i64(&group, 3, writer->rows);
	thrift_end_struct(&group);
	writer->group_count++;
	writer->all_rows += writer->rows;
	writer->rows = 0;
}

struct elements {
	struct buffer encoded;
	size_t count;
};

static void put_element(struct elements *out, const char *name, enum parquet_type type,
			enum parquet_repetition repetition, int children, int converted)
{
	struct thrift_writer element = { &out->encoded };
	if (type != PARQUET_GROUP)
		thrift_put_i32(&element, 1, type);
	if (out->count++) /* the root has none */
		thrift_put_i32(&element, 3, (int32_t)repetition);
	thrift_put_text(&element, 4, name);
	if (type == PARQUET_GROUP)
		thrift_put_i32(&element, 5, children);
	if (converted != CONVERTED_NONE)
		thrift_put_i32(&element, 6, converted);
	thrift_end_struct(&element);
}

static void put_member(struct elements *out, const char *name, struct plain_schema member)
{
	enum plain_role role = member.columns->role;
	if (role != PLAIN_SCALAR) {
		put_element(out, name, PARQUET_GROUP, PARQUET_OPTIONAL, 1,
			    role == PLAIN_ELEMENTS ? CONVERTED_LIST : CONVERTED_MAP);
		put_element(out, inner_names[role][0], PARQUET_GROUP, PARQUET_REPEATED,
			    (int)member.count, CONVERTED_NONE);
	}
	for (size_t i = 0; i < member.count; i++) {
		const struct plain_column *column = &member.columns[i];
		put_element(out, inner_names[column->role][1] ?: name, column->type,
			    column->role == PLAIN_KEYS ? PARQUET_REQUIRED : PARQUET_OPTIONAL, 0,
			    column->type == PARQUET_BYTES ? CONVERTED_UTF8 : CONVERTED_NONE);
	}
}

/* Takes the leading columns whose paths have the same name at this depth. */
static struct plain_schema take_member(struct plain_schema *rest, unsigned depth)
{
	struct plain_schema member = { rest->columns };
	for (; rest->count && str_equal(rest->columns->path[depth], member.columns->path[depth]);
	     rest->columns++, rest->count--)
		member.count++;
	return member;
}

static void put_object(struct elements *out, const char *name, struct plain_schema object,
		       unsigned depth)
{
	int children = 0;
	for (struct plain_schema rest = object; rest.count; children++)
		take_member(&rest, depth);
	put_element(out, name, PARQUET_GROUP, PARQUET_OPTIONAL, children, CONVERTED_NONE);
	while (object.count) {
		struct plain_schema member = take_member(&object, depth);
		if (member.columns->path[depth + 1])
			put_object(out, member.columns->path[depth], member, depth + 1);
		else
			put_member(out, member.columns->path[depth], member);
	}
}

void plain_make_footer(const struct plain_writer *writer, struct buffer *out)
{
	struct elements elements = { 0 };
	struct thrift_writer file = { out };
	buffer_clear(out);
	put_object(&elements, "schema", writer->schema, 0);
	thrift_put_i32(&file, 1, 1); /* the version of the format */
	thrift_put_list(&file, 2, THRIFT_STRUCT, elements.count);
	buffer_add(out, elements.encoded.data, elements.encoded.size);
	buffer_release(&elements.encoded);
	thrift_put_i64(&file, 3, writer->all_rows);
	thrift_put_list(&file, 4, THRIFT_STRUCT, writer->group_count);
	buffer_add(out, buffer_text(&writer->groups), writer->groups.size);
	thrift_put_text(&file, 6, "dsver");
	thrift_end_struct(&file);
	thrift_put_fixed(out, out->size, 4);
	buffer_add(out, PARQUET_MAGIC, strlen(PARQUET_MAGIC));
}

/* The ids of fields are those of parquet.thrift, in apache/parquet-format. */
#include "base/parquet/footer.h"

#include "base/parquet/thrift.h"

#define MAGIC_SIZE 4
#define ENCRYPTED_MAGIC "PARE"

enum {
	FILE_SCHEMA = 2,
	FILE_ROWS,
	FILE_ROW_GROUPS,
	FILE_ENCRYPTION = 8
};
enum {
	ELEMENT_TYPE = 1,
	ELEMENT_REPETITION = 3,
	ELEMENT_NAME,
	ELEMENT_CHILDREN,
	ELEMENT_CONVERTED,
	ELEMENT_SCALE,
	ELEMENT_PRECISION,
	ELEMENT_LOGICAL = 10,
};

/* The way from a row group to the least and the greatest value of each column. */
enum {
	GROUP_CHUNKS = 1,
	CHUNK_DETAILS = 3,
	DETAILS_STATISTICS = 12
};
enum {
	OLD_MAXIMUM = 1,
	OLD_MINIMUM,
	MAXIMUM = 5,
	MINIMUM
};

/* Each converted type, by its number. */
static const struct converted {
	enum parquet_meaning meaning;
	enum parquet_unit unit;
	int bits;
	bool is_unsigned;
} converted_types[] = {
	{ PARQUET_STRING },
	{ PARQUET_MAP },
	{ PARQUET_MAP }, /* meant for a map's pairs, but some writers put it on the map */
	{ PARQUET_LIST },
	{ PARQUET_ENUM },
	{ PARQUET_DECIMAL },
	{ PARQUET_DATE },
	{ PARQUET_TIME, .unit = PARQUET_MILLIS },
	{ PARQUET_TIME, .unit = PARQUET_MICROS },
	{ PARQUET_TIMESTAMP, .unit = PARQUET_MILLIS },
	{ PARQUET_TIMESTAMP, .unit = PARQUET_MICROS },
	{ PARQUET_INTEGER, .bits = 8, .is_unsigned = true },
	{ PARQUET_INTEGER, .bits = 16, .is_unsigned = true },
	{ PARQUET_INTEGER, .bits = 32, .is_unsigned = true },
	{ PARQUET_INTEGER, .bits = 64, .is_unsigned = true },
	{ PARQUET_INTEGER, .bits = 8 },
	{ PARQUET_INTEGER, .bits = 16 },
	{ PARQUET_INTEGER, .bits = 32 },
	{ PARQUET_INTEGER, .bits = 64 },
	{ PARQUET_JSON },
	{ PARQUET_BSON },
	{ PARQUET_INTERVAL },
};

struct columns {
	struct parquet_field **items;
	size_t count, capacity;
};

static struct error *malformed(void)
{
	return error_new(ERR_UNSUPPORTED, "its Parquet footer is malformed");
}

static struct error *encrypted(void)
{
	return error_new(ERR_UNSUPPORTED, "it is an encrypted Parquet file");
}

static int read_between(struct thrift_reader *reader, enum thrift_type type, int least, int most)
{
	int64_t value = thrift_read_int(reader, type);
	if (value >= least && value <= most)
		return (int)value;
	*reader = (struct thrift_reader){ .failed = true };
	return least;
}

static int read_natural(struct thrift_reader *reader, enum thrift_type type)
{
	return read_between(reader, type, 0, INT32_MAX);
}

/* The unit is a union of empty structs, so the id of its one field is all that it says. */
static enum parquet_unit read_unit(struct thrift_reader *reader, enum thrift_type type)
{
	int id = 0;
	thrift_enter_struct(reader, type);
	for (struct thrift_field field = { 0 }; thrift_next(reader, &field); id = field.id)
		thrift_skip(reader, field.type);
	return id >= PARQUET_MILLIS && id <= PARQUET_NANOS ? (enum parquet_unit)id : 0;
}

static void read_parameters(struct thrift_reader *reader, struct parquet_field *out)
{
	for (struct thrift_field field = { 0 }; thrift_next(reader, &field);) {
		if (out->meaning == PARQUET_DECIMAL && field.id == 1)
			out->scale = read_between(reader, field.type, INT32_MIN, INT32_MAX);
		else if (out->meaning == PARQUET_DECIMAL && field.id == 2)
			out->precision = read_natural(reader, field.type);
		else if (out->meaning == PARQUET_TIMESTAMP && field.id == 1)
			out->is_utc = thrift_read_bool(reader, field.type);
		else if (out->meaning == PARQUET_TIMESTAMP && field.id == 2)
			out->unit = read_unit(reader, field.type);
		else if (out->meaning == PARQUET_INTEGER && field.id == 1)
			out->bits = read_natural(reader, field.type);
		else if (out->meaning == PARQUET_INTEGER && field.id == 2)
			out->is_unsigned = !thrift_read_bool(reader, field.type);
		else
			thrift_skip(reader, field.type);
	}
}

static void read_logical_type(struct thrift_reader *reader, enum thrift_type type,
			      struct parquet_field *out)
{
	thrift_enter_struct(reader, type);
	for (struct thrift_field field = { 0 }; thrift_next(reader, &field);) {
		/* The meanings are in the order of this union's ids. */
		out->meaning = field.id > 0 && field.id < PARQUET_NEWER
				       ? (enum parquet_meaning)field.id
				       : PARQUET_NEWER;
		thrift_enter_struct(reader, field.type);
		read_parameters(reader, out);
	}
}

static void apply_converted_type(int number, struct parquet_field *out)
{
	if ((size_t)number >= COUNT_OF(converted_types)) {
		out->meaning = PARQUET_NEWER;
		return;
	}
	const struct converted *converted = &converted_types[number];
	out->meaning = converted->meaning;
	out->unit = converted->unit;
	out->bits = converted->bits;
	out->is_unsigned = converted->is_unsigned;
	out->is_utc = true;
}

static struct error *read_element(struct thrift_reader *reader, struct parquet_field *out)
{
	struct span name = { 0 };
	int converted = -1;
	for (struct thrift_field field = { 0 }; thrift_next(reader, &field);) {
		if (field.id == ELEMENT_TYPE)
			out->type = read_between(reader, field.type, 0, PARQUET_FIXED_BYTES);
		else if (field.id == ELEMENT_REPETITION)
			out->repetition = (enum parquet_repetition)read_between(
				reader, field.type, 0, PARQUET_REPEATED);
		else if (field.id == ELEMENT_NAME)
			name = thrift_read_binary(reader, field.type);
		else if (field.id == ELEMENT_CHILDREN)
			out->child_count = read_natural(reader, field.type);
		else if (field.id == ELEMENT_CONVERTED)
			converted = read_natural(reader, field.type);
		else if (field.id == ELEMENT_SCALE)
			out->scale = read_between(reader, field.type, INT32_MIN, INT32_MAX);
		else if (field.id == ELEMENT_PRECISION)
			out->precision = read_between(reader, field.type, INT32_MIN, INT32_MAX);
		else if (field.id == ELEMENT_LOGICAL)
			read_logical_type(reader, field.type, out);
		else
			thrift_skip(reader, field.type);
	}
	if (reader->failed || !name.data)
		return malformed();
	if (out->meaning == PARQUET_AS_STORED && converted >= 0)
		apply_converted_type(converted, out);
	if (out->child_count)
		out->type = PARQUET_GROUP;
	out->name = str_slice(name.data, name.size);
	if (memchr(name.data, 0, name.size) || !str_is_utf8(out->name))
		return error_new(ERR_UNSUPPORTED, "the name of one of its columns is not text");
	return NULL;
}

static struct error *read_schema(struct thrift_reader *reader, enum thrift_type type,
				 struct parquet_footer *out)
{
	size_t count = thrift_read_list(reader, type, THRIFT_STRUCT);
	if (out->fields.count + count > PARQUET_MOST_FIELDS)
		return error_new(ERR_UNSUPPORTED, "it has more than %d columns",
				 PARQUET_MOST_FIELDS);
	while (count--) {
		ARRAY_PUSH(&out->fields, (struct parquet_field){ .type = PARQUET_GROUP });
		TRY(read_element(reader, &out->fields.items[out->fields.count - 1]));
	}
	return NULL;
}

/* Skips to a struct's next field with this id, or else to its end. */
static bool find(struct thrift_reader *reader, struct thrift_field *field, int id)
{
	while (thrift_next(reader, field)) {
		if (field->id == id)
			return true;
		thrift_skip(reader, field->type);
	}
	return false;
}

static void read_extremes(struct thrift_reader *reader, struct parquet_field *column)
{
	for (struct thrift_field field = { 0 }; thrift_next(reader, &field);) {
		if (field.id <= OLD_MINIMUM || field.id == MAXIMUM || field.id == MINIMUM) {
			struct thrift_reader value = { thrift_read_binary(reader, field.type) };
			column->uses_nanos |= (int64_t)thrift_read_fixed(&value, 8) % 1000 != 0;
		} else {
			thrift_skip(reader, field.type);
		}
	}
}

static void read_chunk(struct thrift_reader *reader, struct parquet_field *column)
{
	for (struct thrift_field outer = { 0 }; find(reader, &outer, CHUNK_DETAILS);)
		for (struct thrift_field inner = { 0 }; find(reader, &inner, DETAILS_STATISTICS);)
			read_extremes(reader, column);
}

/* A row group has a chunk for each field that is no group, in their order. */
static void read_chunks(struct thrift_reader *reader, enum thrift_type type,
			const struct columns *columns)
{
	size_t count = thrift_read_list(reader, type, THRIFT_STRUCT);
	for (size_t i = 0; i < count; i++) {
		if (i < columns->count && columns->items[i]->unit == PARQUET_NANOS)
			read_chunk(reader, columns->items[i]);
		else
			thrift_skip(reader, THRIFT_STRUCT);
	}
}

static void read_row_groups(struct thrift_reader *reader, enum thrift_type type,
			    struct parquet_footer *footer)
{
	struct columns columns = { 0 };
	for (size_t i = 0; i < footer->fields.count; i++)
		if (footer->fields.items[i].type != PARQUET_GROUP)
			ARRAY_PUSH(&columns, &footer->fields.items[i]);
	for (size_t left = thrift_read_list(reader, type, THRIFT_STRUCT); left; left--)
		for (struct thrift_field field = { 0 }; find(reader, &field, GROUP_CHUNKS);)
			read_chunks(reader, field.type, &columns);
	free(columns.items);
}

/* The schema lists each field before its children. Moves *at past a field and all below it. */
static struct error *link_field(struct parquet_footer *footer, size_t *at, int depth)
{
	if (depth > PARQUET_DEEPEST)
		return error_new(ERR_UNSUPPORTED, "its columns nest more than %d deep",
				 PARQUET_DEEPEST);
	struct parquet_field *field = &footer->fields.items[(*at)++];
	const struct parquet_field **link = &field->child;
	for (int i = 0; i < field->child_count; i++) {
		if (*at == footer->fields.count)
			return malformed();
		*link = &footer->fields.items[*at];
		link = &footer->fields.items[*at].next;
		TRY(link_field(footer, at, depth + 1));
	}
	return NULL;
}

struct error *parquet_footer_size(struct span tail, uint64_t file_size, size_t *out)
{
	if (tail.size < PARQUET_TRAILER_SIZE || file_size < MAGIC_SIZE + PARQUET_TRAILER_SIZE)
		return error_new(ERR_UNSUPPORTED, "it is too short to be a Parquet file");
	const uint8_t *trailer = (const uint8_t *)tail.data + tail.size - PARQUET_TRAILER_SIZE;
	if (memcmp(trailer + 4, ENCRYPTED_MAGIC, MAGIC_SIZE) == 0)
		return encrypted();
	if (memcmp(trailer + 4, PARQUET_MAGIC, MAGIC_SIZE) != 0)
		return error_new(ERR_UNSUPPORTED, "it is not a Parquet file, or it is cut short");
	size_t size = (size_t)little_endian(trailer, 4);
	if (size > file_size - MAGIC_SIZE - PARQUET_TRAILER_SIZE)
		return malformed();
	if (size > PARQUET_LARGEST_FOOTER)
		return error_new(ERR_UNSUPPORTED, "its Parquet footer is larger than %zu MiB",
				 PARQUET_LARGEST_FOOTER / MIB);
	*out = size + PARQUET_TRAILER_SIZE;
	return NULL;
}

struct error *parquet_footer_parse(struct span tail, uint64_t file_size, struct parquet_footer *out)
{
	size_t size = 0, linked = 0;
	int64_t rows = -1;
	int last_id = 0; /* each repeat of the row groups would cost a pass over the schema */
	*out = (struct parquet_footer){ 0 };
	TRY(parquet_footer_size(tail, file_size, &size));
	if (size > tail.size)
		return malformed();
	struct thrift_reader reader = { .rest = { (const char *)tail.data + tail.size - size,
						  size - PARQUET_TRAILER_SIZE } };
	for (struct thrift_field field = { 0 }; thrift_next(&reader, &field);) {
		if (field.id == FILE_SCHEMA)
			TRY(read_schema(&reader, field.type, out));
		else if (field.id == FILE_ROWS)
			rows = thrift_read_int(&reader, field.type);
		else if (field.id == FILE_ROW_GROUPS && field.id > last_id)
			read_row_groups(&reader, field.type, out);
		else if (field.id == FILE_ENCRYPTION)
			return encrypted();
		else
			thrift_skip(&reader, field.type);
		last_id = GREATER(last_id, field.id);
	}
	if (reader.failed || rows < 0 || !out->fields.count)
		return malformed();
	out->rows = (uint64_t)rows;
	TRY(link_field(out, &linked, 0));
	return linked == out->fields.count ? NULL : malformed();
}

void parquet_footer_release(struct parquet_footer *footer)
{
	for (size_t i = 0; i < footer->fields.count; i++)
		free(footer->fields.items[i].name);
	free(footer->fields.items);
	*footer = (struct parquet_footer){ 0 };
}

#include "base/parquet/thrift.h"

#define DEEPEST 32   /* Parquet's own structs nest a quarter as deep */
#define LONG_LIST 15 /* in place of a count, which then follows */

static bool require(struct thrift_reader *reader, bool holds)
{
	if (!holds)
		*reader = (struct thrift_reader){ .failed = true };
	return !reader->failed;
}

struct span thrift_read_bytes(struct thrift_reader *reader, size_t size)
{
	if (!require(reader, size <= reader->rest.size) || !size)
		return (struct span){ "", 0 };
	const char *start = reader->rest.data;
	reader->rest = (struct span){ start + size, reader->rest.size - size };
	return (struct span){ start, size };
}

static uint8_t read_byte(struct thrift_reader *reader)
{
	return *(const uint8_t *)thrift_read_bytes(reader, 1).data;
}

uint64_t thrift_read_varint(struct thrift_reader *reader)
{
	uint64_t value = 0;
	for (unsigned shift = 0; require(reader, shift < 64); shift += 7) {
		uint8_t byte = read_byte(reader);
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return reader->failed ? 0 : value;
}

uint64_t thrift_read_fixed(struct thrift_reader *reader, size_t size)
{
	struct span bytes = thrift_read_bytes(reader, size);
	return little_endian(bytes.data, bytes.size);
}

/* Whatever is counted takes at least a byte, so a count beyond the input is a lie. */
static size_t read_count(struct thrift_reader *reader)
{
	uint64_t count = thrift_read_varint(reader);
	return require(reader, count <= reader->rest.size) ? (size_t)count : 0;
}

bool thrift_read_bool(struct thrift_reader *reader, enum thrift_type type)
{
	return require(reader, type == THRIFT_TRUE || type == THRIFT_FALSE) && type == THRIFT_TRUE;
}

int64_t thrift_read_int(struct thrift_reader *reader, enum thrift_type type)
{
	if (type == THRIFT_BYTE)
		return (int8_t)read_byte(reader);
	require(reader, type >= THRIFT_I16 && type <= THRIFT_I64);
	uint64_t folded = thrift_read_varint(reader);
	int64_t value = folded & 1 ? -(int64_t)(folded >> 1) - 1 : (int64_t)(folded >> 1);
	return require(reader, type == THRIFT_I64 || folded <= UINT32_MAX) ? value : 0;
}

struct span thrift_read_binary(struct thrift_reader *reader, enum thrift_type type)
{
	require(reader, type == THRIFT_BINARY);
	return thrift_read_bytes(reader, read_count(reader));
}

bool thrift_next(struct thrift_reader *reader, struct thrift_field *field)
{
	uint8_t byte = read_byte(reader);
	field->type = byte & 0xf;
	if (field->type == THRIFT_STOP)
		return false;
	int64_t id = byte >> 4 ? field->id + (byte >> 4) : thrift_read_int(reader, THRIFT_I16);
	field->id = (int)id;
	return require(reader, id <= INT16_MAX);
}

static size_t read_list_header(struct thrift_reader *reader, enum thrift_type *item)
{
	uint8_t byte = read_byte(reader);
	*item = byte & 0xf;
	size_t count = byte >> 4 == LONG_LIST ? read_count(reader) : (size_t)(byte >> 4);
	return require(reader, count <= reader->rest.size) ? count : 0;
}

size_t thrift_read_list(struct thrift_reader *reader, enum thrift_type type, enum thrift_type item)
{
	enum thrift_type found;
	require(reader, type == THRIFT_LIST);
	size_t count = read_list_header(reader, &found);
	return require(reader, !count || found == item) ? count : 0;
}

bool thrift_enter_struct(struct thrift_reader *reader, enum thrift_type type)
{
	return require(reader, type == THRIFT_STRUCT);
}

/* A boolean field has its value in its header, but a boolean in a list takes a byte. */
static enum thrift_type as_item(enum thrift_type type)
{
	return type == THRIFT_TRUE || type == THRIFT_FALSE ? THRIFT_BYTE : type;
}

static void skip(struct thrift_reader *reader, enum thrift_type type, int depth)
{
	if (!require(reader, depth < DEEPEST))
		return;
	switch (type) {
	case THRIFT_TRUE:
	case THRIFT_FALSE:
		break;
	case THRIFT_BYTE:
		read_byte(reader);
		break;
	case THRIFT_I16:
	case THRIFT_I32:
	case THRIFT_I64:
		thrift_read_varint(reader);
		break;
	case THRIFT_DOUBLE:
	case THRIFT_UUID:
		thrift_read_bytes(reader, type == THRIFT_UUID ? 16 : 8);
		break;
	case THRIFT_BINARY:
		thrift_read_binary(reader, type);
		break;
	case THRIFT_LIST:
	case THRIFT_SET: {
		enum thrift_type item;
		for (size_t left = read_list_header(reader, &item); left && !reader->failed; left--)
			skip(reader, as_item(item), depth + 1);
		break;
	}
	case THRIFT_MAP: {
		size_t left = read_count(reader);
		for (uint8_t types = left ? read_byte(reader) : 0; left && !reader->failed;
		     left--) {
			skip(reader, as_item(types >> 4), depth + 1);
			skip(reader, as_item(types & 0xf), depth + 1);
		}
		break;
	}
	case THRIFT_STRUCT:
		for (struct thrift_field field = { 0 }; thrift_next(reader, &field);)
			skip(reader, field.type, depth + 1);
		break;
	default:
		require(reader, false);
	}
}

void thrift_skip(struct thrift_reader *reader, enum thrift_type type)
{
	skip(reader, type, 0);
}

static void put_byte(struct buffer *out, unsigned value)
{
	buffer_add(out, &(uint8_t){ (uint8_t)value }, 1);
}

void thrift_put_varint(struct buffer *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		put_byte(out, (unsigned)(value & 0x7f) | 0x80);
	put_byte(out, (unsigned)value);
}

void thrift_put_fixed(struct buffer *out, uint64_t value, size_t size)
{
	buffer_add_little(out, value, size);
}

static void put_signed(struct buffer *out, int64_t value)
{
	thrift_put_varint(out, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

static void put_header(struct thrift_writer *writer, int id, enum thrift_type type)
{
	if (id == THRIFT_ITEM)
		return;
	int step = id - writer->last_id;
	put_byte(writer->out, step <= 15 ? (unsigned)step << 4 | type : type);
	if (step > 15)
		put_signed(writer->out, id);
	writer->last_id = id;
}

void thrift_put_i32(struct thrift_writer *writer, int id, int32_t value)
{
	put_header(writer, id, THRIFT_I32);
	put_signed(writer->out, value);
}

void thrift_put_i64(struct thrift_writer *writer, int id, int64_t value)
{
	put_header(writer, id, THRIFT_I64);
	put_signed(writer->out, value);
}

void thrift_put_text(struct thrift_writer *writer, int id, const char *text)
{
	put_header(writer, id, THRIFT_BINARY);
	thrift_put_varint(writer->out, strlen(text));
	buffer_add(writer->out, text, strlen(text));
}

void thrift_put_list(struct thrift_writer *writer, int id, enum thrift_type item, size_t count)
{
	put_header(writer, id, THRIFT_LIST);
	put_byte(writer->out, (unsigned)LESSER(count, LONG_LIST) << 4 | item);
	if (count >= LONG_LIST)
		thrift_put_varint(writer->out, count);
}

struct thrift_writer thrift_put_struct(struct thrift_writer *writer, int id)
{
	put_header(writer, id, THRIFT_STRUCT);
	return (struct thrift_writer){ .out = writer->out };
}

void thrift_end_struct(struct thrift_writer *writer)
{
	put_byte(writer->out, THRIFT_STOP);
}

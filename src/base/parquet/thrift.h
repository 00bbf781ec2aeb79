/*
 * Thrift's compact encoding, in which Parquet describes itself. A struct is a run of numbered
 * fields, and a reader skips those that it does not know.
 */
#pragma once

#include "base/stream.h"

enum thrift_type {
	THRIFT_STOP,
	THRIFT_TRUE,
	THRIFT_FALSE,
	THRIFT_BYTE,
	THRIFT_I16,
	THRIFT_I32,
	THRIFT_I64,
	THRIFT_DOUBLE,
	THRIFT_BINARY,
	THRIFT_LIST,
	THRIFT_SET,
	THRIFT_MAP,
	THRIFT_STRUCT,
	THRIFT_UUID,
};

/*
 * A reader allocates nothing. At the first fault it sets `failed`, and from then on gives zeros
 * and ends every struct, so the caller need look only once, at the end.
 */
struct thrift_reader {
	struct span rest;
	bool failed;
};

struct thrift_field {
	int id;
	enum thrift_type type;
};

/* Moves to a struct's next field, whose value must then be read or skipped. Start with zeros. */
bool thrift_next(struct thrift_reader *reader, struct thrift_field *field);
/* Each of these fails unless `type` is one that it reads. */
bool thrift_read_bool(struct thrift_reader *reader, enum thrift_type type);
int64_t thrift_read_int(struct thrift_reader *reader, enum thrift_type type);
struct span thrift_read_binary(struct thrift_reader *reader, enum thrift_type type);
/* The number of items, which is at most that of the bytes left. */
size_t thrift_read_list(struct thrift_reader *reader, enum thrift_type type, enum thrift_type item);
bool thrift_enter_struct(struct thrift_reader *reader, enum thrift_type type);
void thrift_skip(struct thrift_reader *reader, enum thrift_type type);

/* The parts of the encoding that Parquet's pages use too. */
uint64_t thrift_read_varint(struct thrift_reader *reader);
struct span thrift_read_bytes(struct thrift_reader *reader, size_t size);
void thrift_put_varint(struct buffer *out, uint64_t value);
/* Little-endian numbers of up to 8 bytes. */
void thrift_put_fixed(struct buffer *out, uint64_t value, size_t size);
uint64_t thrift_read_fixed(struct thrift_reader *reader, size_t size);

/* Writes one struct. Its fields must come in the order of their ids. */
struct thrift_writer {
	struct buffer *out;
	int last_id;
};

/* In place of an id, for an item of a list. */
#define THRIFT_ITEM 0

void thrift_put_i32(struct thrift_writer *writer, int id, int32_t value);
void thrift_put_i64(struct thrift_writer *writer, int id, int64_t value);
void thrift_put_text(struct thrift_writer *writer, int id, const char *text);
/* The items must follow. */
void thrift_put_list(struct thrift_writer *writer, int id, enum thrift_type item, size_t count);
struct thrift_writer thrift_put_struct(struct thrift_writer *writer, int id);
void thrift_end_struct(struct thrift_writer *writer);

/*
 * Rows of JSON as the plainest Parquet: one uncompressed page for each column of a row group. The
 * reader reads only what this writer writes, but is safe with any bytes.
 *
 * Parquet flattens nested values with two levels. A value's definition level says how many names
 * of its column's path are there, and a repetition level of 1 continues the row's list or map.
 */
#pragma once

#include "base/json.h"
#include "base/parquet/footer.h"
#include "base/parquet/thrift.h"

#define PLAIN_DEEPEST 3

/* Lists and maps hold strings. A map is two columns, the keys and then the values. */
enum plain_role {
	PLAIN_SCALAR,
	PLAIN_ELEMENTS,
	PLAIN_KEYS,
	PLAIN_VALUES
};

struct plain_column {
	const char *path[PLAIN_DEEPEST + 1]; /* of members, each of which may be missing */
	enum parquet_type type;		     /* a boolean, INT32, INT64, or bytes for a string */
	enum plain_role role;
};

/* The columns of one object stand together. */
struct plain_schema {
	const struct plain_column *columns;
	size_t count;
};

struct plain_writer *plain_writer_new(struct plain_schema schema);
void plain_writer_free(struct plain_writer *writer);
/* Passes over members that no column has. A value of the wrong type spoils the writer. */
struct error *plain_add_row(struct plain_writer *writer, const json_t *row) MUST_USE;
/* Roughly how many bytes the rows since the last row group take. */
size_t plain_gathered(const struct plain_writer *writer);
/*
 * Makes a row group of the rows that have been added since the last, for this offset in the file.
 */
void plain_take_group(struct plain_writer *writer, uint64_t offset, struct buffer *out);
/* All that follows the last row group. */
void plain_make_footer(const struct plain_writer *writer, struct buffer *out);

/* Borrows one row group. */
struct plain_reader *plain_reader_new(struct plain_schema schema, struct span group);
void plain_reader_free(struct plain_reader *reader);
DEFINE_DROP(plain_reader_drop, struct plain_reader, plain_reader_free)
/* NULL if there is no further row, or if it is malformed. */
json_t *plain_read_row(struct plain_reader *reader);
bool plain_is_at_end(const struct plain_reader *reader);

/*
 * The definition level of a column's last member. An item of a list or a map there has one level
 * more, or two if the item is not null.
 */
static inline unsigned plain_depth(const struct plain_column *column)
{
	unsigned depth = 0;
	while (column->path[depth])
		depth++;
	return depth;
}

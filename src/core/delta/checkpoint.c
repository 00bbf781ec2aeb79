/*
 * Each row group has one plain, uncompressed page for each column. Parquet's readers find pages by
 * the offsets in the footer, so bytes may lie between them, and those let dsver read the file from
 * its start: a signature, and a preface before each row group and before the footer.
 */
#include "core/delta/checkpoint.h"

#include "base/hash.h"
#include "base/parquet/footer.h"
#include "base/parquet/plain.h"

#define SIGNATURE PARQUET_MAGIC "dsver checkpoint 1\n"
/* The size and the rows of what follows, and its checksum. The footer has no rows. */
#define PREFACE_SIZE (8 + sizeof(struct hash))
#define GROUP_ROWS 16384
#define GROUP_BYTES (2 * MIB)
#define LARGEST_GROUP (64 * MIB)

#define SCALAR(type, ...)                                     \
	{                                                     \
		{ __VA_ARGS__ }, PARQUET_##type, PLAIN_SCALAR \
	}
#define LIST(...)                                              \
	{                                                      \
		{ __VA_ARGS__ }, PARQUET_BYTES, PLAIN_ELEMENTS \
	}
#define MAP(...)                                             \
	{ { __VA_ARGS__ }, PARQUET_BYTES, PLAIN_KEYS },      \
	{                                                    \
		{ __VA_ARGS__ }, PARQUET_BYTES, PLAIN_VALUES \
	}

/* Stored checkpoints depend on this table: to change it takes another signature. */
static const struct plain_column columns[] = {
	SCALAR(BYTES, "txn", "appId"),
	SCALAR(INT64, "txn", "version"),
	SCALAR(INT64, "txn", "lastUpdated"),
	SCALAR(BYTES, "add", "path"),
	MAP("add", "partitionValues"),
	SCALAR(INT64, "add", "size"),
	SCALAR(INT64, "add", "modificationTime"),
	SCALAR(BOOLEAN, "add", "dataChange"),
	SCALAR(BYTES, "add", "stats"),
	MAP("add", "tags"),

	SCALAR(BYTES, "remove", "path"),
	SCALAR(INT64, "remove", "deletionTimestamp"),
	SCALAR(BOOLEAN, "remove", "dataChange"),
	SCALAR(BYTES, "metaData", "id"),
	SCALAR(BYTES, "metaData", "name"),
	SCALAR(BYTES, "metaData", "description"),
	SCALAR(BYTES, "metaData", "format", "provider"),
	MAP("metaData", "format", "options"),
	SCALAR(BYTES, "metaData", "schemaString"),
	LIST("metaData", "partitionColumns"),
	MAP("metaData", "configuration"),
	SCALAR(INT64, "metaData", "createdTime"),
	SCALAR(INT32, "protocol", "minReaderVersion"),
	SCALAR(INT32, "protocol", "minWriterVersion"),
	LIST("protocol", "readerFeatures"),
	LIST("protocol", "writerFeatures"),
};
static const struct plain_schema schema = { columns, COUNT_OF(columns) };

struct checkpoint_writer {
	struct sink *to;
	struct plain_writer *table;
	uint64_t offset;
	size_t rows; /* in the row group that is being gathered */
};

struct checkpoint_writer *checkpoint_writer_new(struct sink *to)
{
	struct checkpoint_writer *writer = NEW(struct checkpoint_writer);
	*writer = (struct checkpoint_writer){ to, plain_writer_new(schema) };
	return writer;
}

static struct error *put(struct checkpoint_writer *writer, const void *data, size_t size)
{
	writer->offset += size;
	return sink_write(writer->to, data, size);
}

static struct error *put_with_preface(struct checkpoint_writer *writer, const struct buffer *body)
{
	SCOPED(buffer_release) struct buffer preface = { 0 };
	if (body->size > LARGEST_GROUP)
		return error_new(ERR_UNSUPPORTED, "an action is too large for a checkpoint");
	struct hash hash = hash_of(body->data, body->size);
	thrift_put_fixed(&preface, body->size, 4);
	thrift_put_fixed(&preface, writer->rows, 4);
	buffer_add(&preface, &hash, sizeof(hash));
	writer->rows = 0;
	TRY(put(writer, preface.data, preface.size));
	return put(writer, body->data, body->size);
}

static struct error *flush(struct checkpoint_writer *writer)
{
	SCOPED(buffer_release) struct buffer group = { 0 };
	if (!writer->offset)
		TRY(put(writer, SIGNATURE, strlen(SIGNATURE)));
	if (!writer->rows)
		return NULL;
	plain_take_group(writer->table, writer->offset + PREFACE_SIZE, &group);
	return put_with_preface(writer, &group);
}

struct error *checkpoint_write(struct checkpoint_writer *writer, const json_t *action)
{
	TRY(plain_add_row(writer->table, action));
	bool is_full = ++writer->rows == GROUP_ROWS || plain_gathered(writer->table) > GROUP_BYTES;
	return is_full ? flush(writer) : NULL;
}

struct error *checkpoint_finish(struct checkpoint_writer *writer)
{
	SCOPED(buffer_release) struct buffer footer = { 0 };
	TRY(flush(writer));
	plain_make_footer(writer->table, &footer);
	return put_with_preface(writer, &footer);
}

void checkpoint_writer_free(struct checkpoint_writer *writer)
{
	if (writer)
		plain_writer_free(writer->table);
	free(writer);
}

struct input {
	struct source *from;
	struct thrift_reader lent; /* what is left of the source's last span */
	struct buffer taken;
};

static struct error *damaged(void)
{
	return error_new(ERR_DAMAGED, "the checkpoint is damaged");
}

/* Takes the next bytes, which are fewer than `size` only at the end. */
static struct error *take(struct input *input, size_t size)
{
	buffer_clear(&input->taken);
	while (input->taken.size < size) {
		if (!input->lent.rest.size)
			TRY(source_read(input->from, &input->lent.rest));
		if (!input->lent.rest.size)
			break;
		struct span some = thrift_read_bytes(
			&input->lent, LESSER(size - input->taken.size, input->lent.rest.size));
		buffer_add(&input->taken, some.data, some.size);
	}
	return NULL;
}

/* Takes a row group, or the footer. */
static struct error *take_body(struct input *input, size_t *rows)
{
	struct hash hash;
	TRY(take(input, PREFACE_SIZE));
	struct thrift_reader preface = { .rest = buffer_span(&input->taken) };
	size_t size = (size_t)thrift_read_fixed(&preface, 4);
	*rows = (size_t)thrift_read_fixed(&preface, 4);
	if (preface.rest.size != sizeof(hash) || !size || size > LARGEST_GROUP ||
	    *rows > GROUP_ROWS)
		return damaged();
	memcpy(&hash, preface.rest.data, sizeof(hash));
	TRY(take(input, size));
	bool is_sound =
		input->taken.size == size && hash_equal(hash, hash_of(input->taken.data, size));
	return is_sound ? NULL : damaged();
}

static struct error *visit_group(struct span group, size_t rows, checkpoint_visit_fn *visit,
				 void *arg)
{
	SCOPED(plain_reader_drop) struct plain_reader *reader = plain_reader_new(schema, group);
	while (rows--) {
		json_auto_t *action = plain_read_row(reader);
		if (!action)
			return damaged();
		TRY(visit(action, arg));
	}
	return plain_is_at_end(reader) ? NULL : damaged();
}

static struct error *read_input(struct input *input, checkpoint_visit_fn *visit, void *arg)
{
	SCOPED(parquet_footer_release) struct parquet_footer footer = { 0 };
	uint64_t all_rows = 0;
	size_t rows = 0;
	TRY(take(input, strlen(SIGNATURE)));
	if (!str_equal(buffer_text(&input->taken), SIGNATURE))
		return error_new(ERR_UNSUPPORTED, "the checkpoint is not one that dsver wrote");
	TRY(take_body(input, &rows));
	while (rows) {
		all_rows += rows;
		TRY(visit_group(buffer_span(&input->taken), rows, visit, arg));
		TRY(take_body(input, &rows));
	}
	SCOPED(error_drop)
	struct error *err = parquet_footer_parse(buffer_span(&input->taken), UINT64_MAX, &footer);
	TRY(take(input, 1));
	return err || footer.rows != all_rows || input->taken.size ? damaged() : NULL;
}

struct error *checkpoint_read(struct source *from, checkpoint_visit_fn *visit, void *arg)
{
	struct input input = { from };
	struct error *err = read_input(&input, visit, arg);
	buffer_release(&input.taken);
	return err;
}

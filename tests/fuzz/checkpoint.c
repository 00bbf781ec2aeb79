/*
 * The input spoils a sound checkpoint: each three bytes are an offset and a new value. Checksums
 * are made to match, or no input would get past.
 */
#include "core/delta/checkpoint.h"
#include "base/hash.h"
#include "base/parquet/thrift.h"
#include "fuzz/fuzz.h"

#define PREFACE_SIZE (8 + sizeof(struct hash))

static const char actions[] =
	"[{\"protocol\":{\"minReaderVersion\":1,\"writerFeatures\":[\"a\",\"b\"]}},"
	"{\"metaData\":{\"format\":{\"options\":{}},\"partitionColumns\":[]}},"
	"{\"add\":{\"path\":\"p\",\"size\":1,\"dataChange\":true,"
	"\"partitionValues\":{\"a\":null,\"b\":\"c\"}}}]";

static void write_sound(struct buffer *out)
{
	SCOPED(sink_drop) struct sink *sink = sink_to_buffer(out);
	SCOPED(checkpoint_writer_drop)
	struct checkpoint_writer *writer = checkpoint_writer_new(sink);
	json_auto_t *list = json_loads(actions, 0, NULL);
	for (size_t i = 0; i < json_array_size(list); i++)
		assert(accepted(checkpoint_write(writer, json_array_get(list, i))));
	assert(accepted(checkpoint_finish(writer)));
}

static void renew_checksums(struct buffer *file)
{
	for (size_t at = strcspn(file->data, "\n") + 1; at + PREFACE_SIZE <= file->size;) {
		size_t size =
			thrift_read_fixed(&(struct thrift_reader){ { file->data + at, 4 } }, 4);
		at += PREFACE_SIZE;
		if (size > file->size - at)
			return;
		struct hash hash = hash_of(file->data + at, size);
		memcpy(file->data + at - sizeof(hash), &hash, sizeof(hash));
		at += size;
	}
}

/* Whatever is read can be written again. */
static struct error *write_again(json_t *action, void *writer)
{
	assert(accepted(checkpoint_write(writer, action)));
	return NULL;
}

static void read_file(const struct buffer *file)
{
	SCOPED(buffer_release) struct buffer copy = { 0 };
	SCOPED(sink_drop) struct sink *sink = sink_to_buffer(&copy);
	SCOPED(checkpoint_writer_drop)
	struct checkpoint_writer *writer = checkpoint_writer_new(sink);
	SCOPED(source_drop) struct source *source = source_from_memory(file->data, file->size);
	accepted(checkpoint_read(source, write_again, writer));
}

void fuzz(const struct buffer *input)
{
	SCOPED(buffer_release) struct buffer file = { 0 };
	write_sound(&file);
	for (struct thrift_reader edits = { buffer_span(input) }; edits.rest.size >= 3;) {
		size_t at = thrift_read_fixed(&edits, 2) % file.size;
		file.data[at] = (char)thrift_read_fixed(&edits, 1);
	}
	renew_checksums(&file);
	read_file(&file);
	read_file(input);
}

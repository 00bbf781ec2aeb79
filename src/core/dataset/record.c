/* Records as text. record_io.c moves them to and from a store. */
#include "core/dataset/record.h"

#include "base/path.h"

void record_release(struct record *record)
{
	json_decref(TAKE(record->header));
	filelist_release(&record->files);
}

json_t *record_header(const char *type, const char *token)
{
	return memory_check(
		json_pack("{si ss ss*}", "format", RECORD_FORMAT, "type", type, "token", token));
}

const char *record_text(const json_t *header, const char *field)
{
	return json_string_value(json_object_get(header, field));
}

bool record_is(const json_t *header, const char *type)
{
	return str_equal(record_text(header, "type"), type);
}

void record_set(json_t *header, const char *field, const char *value)
{
	if (value)
		json_object_set_new(header, field, json_string(value));
}

uint64_t record_number(const json_t *header, const char *field)
{
	json_int_t number = json_integer_value(json_object_get(header, field));
	return (uint64_t)GREATER(number, 0);
}

void record_set_number(json_t *header, const char *field, uint64_t number)
{
	json_object_set_new(header, field, json_integer((json_int_t)number));
}

struct totals record_totals(const json_t *header)
{
	return (struct totals){ record_number(header, "files"), record_number(header, "bytes"),
				record_number(header, "unhashed") };
}

void record_set_totals(json_t *header, struct totals totals)
{
	record_set_number(header, "files", totals.files);
	record_set_number(header, "bytes", totals.bytes);
	if (totals.unhashed)
		record_set_number(header, "unhashed", totals.unhashed);
}

/* The field that says where an entry's bytes lie. Other records have none, so it cannot leak. */
static const char *location_field(const json_t *header)
{
	return record_is(header, "task") || record_is(header, "binding") ? "staged" : NULL;
}

/* `mode` cannot say this: a reader of format 1 takes anything but "755" for not executable. */
static void set_mask(json_t *entry, const char *field, unsigned withheld)
{
	if (withheld)
		json_object_set_new(entry, field, json_sprintf("%03o", withheld));
}

static uint8_t get_mask(const json_t *entry, const char *field)
{
	const char *text = record_text(entry, field);
	return text ? (uint8_t)(strtoul(text, NULL, 8) & WITHHELD_FROM_ALL) : 0;
}

json_t *record_entry(const struct file *file)
{
	json_t *entry = memory_check(json_pack("{ss}", "path", file->path));
	set_mask(entry, "umask", file->withheld);
	set_mask(entry, "dir_umask", file->dir_withheld);
	if (file->is_dir) {
		record_set(entry, "type", "dir");
		return entry;
	}
	char hash[HASH_TEXT_SIZE];
	hash_format(file->hash, hash);
	record_set_number(entry, "size", file->size);
	record_set(entry, "xxh128", file->hashed ? hash : NULL);
	record_set(entry, "mode", file->executable ? "755" : "644");
	record_set(entry, "stamp", file->stamp);
	return entry;
}

/* The strings of `out` are borrowed from the entry. */
static bool record_entry_parse(const json_t *entry, const char *location, struct file *out)
{
	const json_t *size = json_object_get(entry, "size"),
		     *hash = json_object_get(entry, "xxh128");
	*out = (struct file){
		.path = record_text(entry, "path"),
		.stamp = record_text(entry, "stamp"),
		.at = location ? record_text(entry, location) : NULL,
		.size = (uint64_t)json_integer_value(size),
		.hashed = hash != NULL,
		.is_dir = record_is(entry, "dir"),
		.executable = str_equal(record_text(entry, "mode"), "755"),
		.withheld = get_mask(entry, "umask"),
	};
	file_withhold_by_dir(out, get_mask(entry, "dir_umask"));
	if (!out->path || (out->at && !path_is_contained(out->at)))
		return false;
	if (hash && !(json_is_string(hash) && hash_parse(json_string_value(hash), &out->hash)))
		return false;
	return out->is_dir || (json_is_integer(size) && json_integer_value(size) >= 0);
}

static int add_to_buffer(const char *data, size_t size, void *buffer)
{
	buffer_add(buffer, data, size);
	return 0;
}

static void add_line(struct buffer *text, const json_t *object)
{
	json_dump_callback(object, add_to_buffer, text, JSON_COMPACT);
	buffer_add(text, "\n", 1);
}

struct error *record_encode(const struct record *record, struct sink *to)
{
	const struct filelist *files = &record->files;
	const char *location = location_field(record->header);
	SCOPED(buffer_release) struct buffer text = { 0 };
	record_set_number(record->header, "entries", files->count);
	add_line(&text, record->header);
	if (text.size > MAX_LINE_BYTES)
		return error_new(ERR_FAILED, "a record's header is over the limit of %zu KiB",
				 MAX_LINE_BYTES / KIB);
	for (size_t i = 0; i < files->count; i++) {
		json_auto_t *entry = record_entry(&files->items[i]);
		record_set(entry, location, location ? files->items[i].at : NULL);
		add_line(&text, entry);
		if (text.size >= 256 * KIB) {
			TRY(sink_write(to, text.data, text.size));
			buffer_clear(&text);
		}
	}
	return sink_write(to, text.data, text.size);
}

struct decoder {
	struct record *record;
	struct buffer line;
	size_t lines, entries;
};

static struct error *damaged_line(const struct decoder *decoder, const char *why)
{
	return error_new(ERR_DAMAGED, "line %zu %s", decoder->lines, why);
}

static struct error *decode_header(struct decoder *decoder, json_t *header)
{
	json_int_t format = json_integer_value(json_object_get(header, "format"));
	if (format > RECORD_FORMAT)
		return error_hint(error_new(ERR_UNSUPPORTED,
					    "it has format %lld, and this dsver reads format %d",
					    (long long)format, RECORD_FORMAT),
				  "upgrade dsver");
	const json_t *entries = json_object_get(header, "entries");
	json_int_t count = json_integer_value(entries);
	if (format < 1 || !record_text(header, "type") || !json_is_integer(entries) || count < 0)
		return damaged_line(decoder, "is not a record's header");
	if (count > MAX_FILES)
		return damaged_line(decoder, "announces more files than the limit");
	decoder->entries = (size_t)count;
	decoder->record->header = json_incref(header);
	return NULL;
}

static struct error *decode_entry(struct decoder *decoder, const json_t *entry)
{
	struct filelist *files = &decoder->record->files;
	struct file file;
	if (files->count == decoder->entries)
		return damaged_line(decoder, "comes after the end");
	if (!record_entry_parse(entry, location_field(decoder->record->header), &file))
		return damaged_line(decoder, "does not describe a file");
	if (files->count && strcmp(files->items[files->count - 1].path, file.path) >= 0)
		return damaged_line(decoder, "is out of order");
	struct error *err = error_recast(filelist_add(files, file), ERR_FAILED, ERR_DAMAGED);
	return error_wrap(err, "line %zu", decoder->lines);
}

static struct error *decode_line(struct decoder *decoder)
{
	json_auto_t *object = json_loadb(decoder->line.data, decoder->line.size, 0, NULL);
	buffer_clear(&decoder->line);
	decoder->lines++;
	if (!json_is_object(object))
		return damaged_line(decoder, "is not a JSON object");
	return decoder->lines == 1 ? decode_header(decoder, object) : decode_entry(decoder, object);
}

static struct error *decode_span(struct decoder *decoder, struct span span, enum record_depth depth)
{
	for (const char *at = span.data, *end = at + span.size; at < end;) {
		const char *newline = memchr(at, '\n', (size_t)(end - at));
		size_t size = (size_t)((newline ? newline + 1 : end) - at);
		if (decoder->line.size + size > MAX_LINE_BYTES)
			return error_new(ERR_DAMAGED, "line %zu is over the limit of %zu KiB",
					 decoder->lines + 1, MAX_LINE_BYTES / KIB);
		buffer_add(&decoder->line, at, size);
		at += size;
		if (newline)
			TRY(decode_line(decoder));
		if (newline && depth == RECORD_HEADER)
			return error_stop();
	}
	return NULL;
}

static struct error *decode_all(struct decoder *decoder, struct source *from,
				enum record_depth depth, bool *torn)
{
	for (;;) {
		struct span span;
		TRY(source_read(from, &span));
		if (!span.size)
			break;
		TRY(decode_span(decoder, span, depth));
	}
	*torn = !decoder->lines || decoder->record->files.count < decoder->entries;
	if (*torn)
		return error_new(ERR_DAMAGED, "it is cut short");
	return decoder->line.size ? error_new(ERR_DAMAGED, "it has bytes after its end") : NULL;
}

struct error *record_decode(struct source *from, enum record_depth depth, struct record *out,
			    bool *torn)
{
	struct decoder decoder = { .record = out };
	*torn = false;
	struct error *err = error_ignore(decode_all(&decoder, from, depth, torn), ERR_STOP);
	buffer_release(&decoder.line);
	if (err)
		record_release(out);
	return err;
}

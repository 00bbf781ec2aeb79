/* Records as text. record_io.c moves them to and from a store. */
#include "core/dataset/record.h"

#include "core/dataset/entry.h"

void record_release(struct record *record)
{
	json_decref(TAKE(record->header));
	filelist_release(&record->files);
	pages_release(&record->pages);
}

json_t *record_header(const char *type, const char *token)
{
	return memory_check(
		json_pack("{si ss ss*}", "format", FORMAT_1, "type", type, "token", token));
}

static bool is_format_2(const json_t *header)
{
	return record_number(header, "format") == FORMAT_2;
}

/* Whether the objects of format 2 are whole files or packs is for the manifest to tell. */
static enum address_kind kind_of_addresses(const json_t *header)
{
	if (is_format_2(header))
		return ADDRESS_OBJECT;
	return record_is(header, "task") || record_is(header, "binding") ? ADDRESS_STAGED
									 : ADDRESS_NONE;
}

/* A collector deletes what these do not name, so one wrong letter must not go unnoticed. */
static bool has_checksum(const json_t *header)
{
	return is_format_2(header) && record_is(header, "manifest");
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

/* Adds the lines to `text`, which it empties into the sink now and then, if there is one. */
static struct error *encode_entries(const struct record *record, struct buffer *text,
				    struct sink *to)
{
	enum address_kind kind = kind_of_addresses(record->header);
	for (size_t i = 0; i < record->pages.count; i++) {
		json_auto_t *entry = entry_of_page(&record->pages.items[i]);
		add_line(text, entry);
	}
	EACH_FILE (file, &record->files) {
		struct file placed = filelist_placed(&record->files, record->placings, file);
		json_auto_t *entry = entry_of_file(&placed, kind);
		add_line(text, entry);
		if (to && text->size >= 256 * KIB) {
			TRY(sink_write(to, text->data, text->size));
			buffer_clear(text);
		}
	}
	return NULL;
}

struct error *record_encode(const struct record *record, struct sink *to)
{
	SCOPED(buffer_release) struct buffer text = { 0 }, entries = { 0 };
	bool summed = has_checksum(record->header);
	record_set_number(record->header, "entries", record->files.count + record->pages.count);
	record_set_flag(record->header, "paged", record->pages.count);
	if (summed) {
		TRY(encode_entries(record, &entries, NULL));
		record_set_hash(record->header, hash_of(buffer_text(&entries), entries.size));
	}
	add_line(&text, record->header);
	if (text.size > MAX_LINE_BYTES)
		return error_new(ERR_FAILED, "a record's header is over the limit of %zu KiB",
				 MAX_LINE_BYTES / KIB);
	if (summed)
		buffer_add(&text, buffer_text(&entries), entries.size);
	else
		TRY(encode_entries(record, &text, to));
	return sink_write(to, text.data, text.size);
}

struct decoder {
	struct record *record;
	struct buffer line;
	size_t lines, entries;
	struct hasher *hasher; /* of the entries, if the header has their checksum */
	bool paged;
};

static struct error *damaged_line(const struct decoder *decoder, const char *why)
{
	return error_new(ERR_DAMAGED, "line %zu %s", decoder->lines, why);
}

static struct error *decode_header(struct decoder *decoder, json_t *header)
{
	json_int_t format = json_integer_value(json_object_get(header, "format"));
	int newest =
		record_is(header, "manifest") || record_is(header, "page") ? FORMAT_2 : FORMAT_1;
	if (format > newest)
		return error_hint(error_new(ERR_UNSUPPORTED,
					    "it has format %lld, and this dsver reads format %d",
					    (long long)format, newest),
				  "upgrade dsver");
	const json_t *entries = json_object_get(header, "entries");
	json_int_t count = json_integer_value(entries);
	if (format < 1 || !record_text(header, "type") || !json_is_integer(entries) || count < 0)
		return damaged_line(decoder, "is not a record's header");
	if (count > MAX_FILES)
		return damaged_line(decoder, "announces more files than the limit");
	decoder->entries = (size_t)count;
	decoder->hasher = has_checksum(header) ? hasher_new() : NULL;
	decoder->paged = has_checksum(header) && record_flag(header, "paged");
	decoder->record->header = json_incref(header);
	return NULL;
}

static struct error *decode_entry(struct decoder *decoder, const json_t *entry)
{
	struct filelist *files = &decoder->record->files;
	struct file file;
	if (!entry_to_file(entry, kind_of_addresses(decoder->record->header), &file))
		return damaged_line(decoder, "does not describe a file");
	if (files->count && strcmp(files->items[files->count - 1].path, file.path) >= 0)
		return damaged_line(decoder, "is out of order");
	struct error *err = error_recast(filelist_add(files, file), ERR_FAILED, ERR_DAMAGED);
	return error_wrap(err, "line %zu", decoder->lines);
}

static struct error *decode_page(struct decoder *decoder, const json_t *entry)
{
	struct pages *pages = &decoder->record->pages;
	struct page page;
	if (!entry_to_page(entry, &page))
		return damaged_line(decoder, "does not describe a page");
	if (pages->count && strcmp(pages->items[pages->count - 1].first, page.first) >= 0)
		return damaged_line(decoder, "is out of order");
	pages_add(pages, page);
	return NULL;
}

static struct error *decode_line(struct decoder *decoder)
{
	json_auto_t *object = json_loadb(decoder->line.data, decoder->line.size, 0, NULL);
	if (decoder->hasher)
		hasher_add(decoder->hasher, decoder->line.data, decoder->line.size);
	buffer_clear(&decoder->line);
	decoder->lines++;
	if (!json_is_object(object))
		return damaged_line(decoder, "is not a JSON object");
	if (decoder->lines == 1)
		return decode_header(decoder, object);
	if (decoder->lines - 1 > decoder->entries)
		return damaged_line(decoder, "comes after the end");
	return decoder->paged ? decode_page(decoder, object) : decode_entry(decoder, object);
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
	*torn = decoder->lines <= decoder->entries;
	if (*torn)
		return error_new(ERR_DAMAGED, "it is cut short");
	if (decoder->line.size)
		return error_new(ERR_DAMAGED, "it has bytes after its end");
	struct hash sum;
	if (decoder->hasher && !(record_hash(decoder->record->header, &sum) &&
				 hash_equal(sum, hasher_result(decoder->hasher))))
		return error_new(ERR_DAMAGED, "its entries do not match their checksum");
	return NULL;
}

struct error *record_decode(struct source *from, enum record_depth depth, struct record *out,
			    bool *torn)
{
	struct decoder decoder = { .record = out };
	*torn = false;
	struct error *err = error_ignore(decode_all(&decoder, from, depth, torn), ERR_STOP);
	buffer_release(&decoder.line);
	hasher_drop(&decoder.hasher);
	if (err)
		record_release(out);
	return err;
}

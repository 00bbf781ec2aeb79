#include "core/dataset/record.h"

#include <jansson.h>

#include "base/base64.h"
#include "base/path.h"
#include "store/store.h"

#define SEALED_PER_LINE (48 * KIB)

/* `mode` cannot say this: a reader of format 1 takes anything but "755" for not executable. */
static void set_mask(json_t *entry, const char *field, unsigned withheld)
{
	if (withheld)
		json_object_set_new(entry, field, json_sprintf("%03o", withheld));
}

/* Does the mask treat the writer's primary group unlike everybody else? */
static bool singles_out_group(unsigned withheld)
{
	return withheld == 007 || withheld == 070;
}

/* What was for the writer's group must not pass to the reader's group, if that is another. */
static uint8_t get_mask(const json_t *entry, const char *field)
{
	const char *text = record_text(entry, field), *group = record_text(entry, "group");
	unsigned withheld = text ? strtoul(text, NULL, 8) & WITHHELD_FROM_ALL : 0;
	if (withheld && group && !str_equal(group, store_own_group()))
		withheld |= WITHHELD_UNLESS_CHOSEN;
	return (uint8_t)withheld;
}

static const char *address_field(enum address_kind kind)
{
	return kind == ADDRESS_STAGED ? "staged" : "at";
}

json_t *entry_of_file(const struct file *file, enum address_kind kind)
{
	json_t *entry = memory_check(json_pack("{ss}", "path", file->path));
	set_mask(entry, "umask", file->withheld);
	set_mask(entry, "dir_umask", file->dir_withheld);
	if (singles_out_group(file->withheld) || singles_out_group(file->dir_withheld))
		record_set(entry, "group", store_own_group());
	if (file->is_dir) {
		record_set(entry, "type", "dir");
		return entry;
	}
	record_set_number(entry, "size", file->size);
	if (file->hashed)
		record_set_hash(entry, file->hash);
	record_set(entry, "mode", file->executable ? "755" : "644");
	record_set(entry, "stamp", file->stamp);
	if (kind)
		record_set(entry, address_field(kind), file->at.text);
	return entry;
}

/* The strings of `out` are borrowed from the entry. */
static bool entry_to_file(const json_t *entry, enum address_kind kind, struct file *out)
{
	const json_t *size = json_object_get(entry, "size");
	const char *at = kind ? record_text(entry, address_field(kind)) : NULL;
	*out = (struct file){
		.path = record_text(entry, "path"),
		.stamp = record_text(entry, "stamp"),
		.at = { at, (uint8_t)(at ? kind : ADDRESS_NONE) },
		.size = (uint64_t)json_integer_value(size),
		.hashed = json_object_get(entry, "xxh128") != NULL,
		.is_dir = record_is(entry, "dir"),
		.executable = str_equal(record_text(entry, "mode"), "755"),
		.withheld = get_mask(entry, "umask"),
	};
	file_withhold_by_dir(out, get_mask(entry, "dir_umask"));
	if (!out->path || (at && !path_is_contained(at)) ||
	    (out->hashed && !record_hash(entry, &out->hash)))
		return false;
	if (out->is_dir)
		return true;
	return json_is_integer(size) && json_integer_value(size) >= 0 &&
	       (at || !out->size || kind != ADDRESS_OBJECT);
}

static json_t *entry_of_page(const struct page *page)
{
	json_t *entry = memory_check(json_pack("{ss ss}", "first", page->first, "at", page->at));
	record_set_number(entry, "size", page->size);
	record_set_hash(entry, page->hash);
	record_set_number(entry, "entries", page->entries);
	record_set_totals(entry, page->totals);
	set_mask(entry, "umask", page->withheld);
	record_set_flag(entry, "index", page->has_index);
	record_set_flag(entry, "decomposed", page->has_decomposed_name);
	return entry;
}

static bool entry_to_page(const json_t *entry, struct page *out)
{
	*out = (struct page){
		.first = record_text(entry, "first"),
		.at = record_text(entry, "at"),
		.size = record_number(entry, "size"),
		.entries = record_number(entry, "entries"),
		.totals = record_totals(entry),
		.withheld = get_mask(entry, "umask"),
		.has_index = record_flag(entry, "index"),
		.has_decomposed_name = record_flag(entry, "decomposed"),
	};
	return out->first && out->at && path_is_contained(out->at) &&
	       record_hash(entry, &out->hash) && out->size && out->entries &&
	       out->entries <= MAX_FILES;
}

void record_release(struct record *record)
{
	json_decref(TAKE(record->header));
	filelist_release(&record->files);
	pages_release(&record->pages);
	buffer_release(&record->sealed);
}

unsigned record_withheld(const struct record *record)
{
	return filelist_withheld(&record->files) | pages_withheld(&record->pages) |
	       record->withheld;
}

json_t *record_header(const char *type, const char *token)
{
	return memory_check(
		json_pack("{si ss ss*}", "format", FORMAT_1, "type", type, "token", token));
}

static bool names_objects(const json_t *header)
{
	return record_number(header, "format") >= FORMAT_2 && !record_is(header, "suspended") &&
	       !record_is_sealed(header);
}

/* Whether the objects are whole files or packs is for the manifest to tell. */
static enum address_kind kind_of_addresses(const json_t *header)
{
	if (names_objects(header))
		return ADDRESS_OBJECT;
	return record_is(header, "task") || record_is(header, "binding") ? ADDRESS_STAGED
									 : ADDRESS_NONE;
}

/* A collector deletes what no manifest names, so one wrong letter must not go unnoticed. */
static bool has_checksum(const json_t *header)
{
	return names_objects(header) && record_is(header, "manifest");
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

/* Adds the lines to `text`. If there is a sink, `text` is emptied into it now and then. */
static struct error *encode_entries(const struct record *record, struct buffer *text,
				    struct sink *to)
{
	enum address_kind kind = kind_of_addresses(record->header);
	for (size_t at = 0; at < record->sealed.size; at += SEALED_PER_LINE) {
		SCOPED(str_drop)
		char *part = base64_encode(record->sealed.data + at,
					   LESSER(record->sealed.size - at, SEALED_PER_LINE));
		buffer_format(text, "{\"age\":\"%s\"}\n", part);
	}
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
	record_set_number(record->header, "entries",
			  record->files.count + record->pages.count +
				  (record->sealed.size + SEALED_PER_LINE - 1) / SEALED_PER_LINE);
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

static int newest_format_of(const json_t *header)
{
	if (record_is(header, "suspended") || record_is(header, "manifest") ||
	    record_is_sealed(header))
		return FORMAT_3;
	return record_is(header, "page") ? FORMAT_2 : FORMAT_1;
}

static struct error *decode_header(struct decoder *decoder, json_t *header)
{
	json_int_t format = json_integer_value(json_object_get(header, "format"));
	int newest = newest_format_of(header);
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

static struct error *decode_sealed(struct decoder *decoder, const json_t *entry)
{
	const char *text = record_text(entry, "age");
	return text && base64_decode(text, &decoder->record->sealed)
		       ? NULL
		       : damaged_line(decoder, "is no part of an encrypted record");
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
	if (record_is_sealed(decoder->record->header))
		return decode_sealed(decoder, object);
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
		if (newline && depth == RECORD_HEADER && !record_is_sealed(decoder->record->header))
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

/* Reading, writing and creating records in a store. */

#define MOST_REREADS 16

static struct error *read_once(struct store *store, const char *key, enum record_depth depth,
			       struct record *out, bool *torn)
{
	SCOPED(buffer_release) struct buffer start = { 0 };
	SCOPED(source_drop) struct source *source = NULL;
	/* Where records can be torn, only the end says that the header counts. */
	if (depth == RECORD_HEADER && !store_traits(store)->torn_records) {
		TRY(store_read_range(store, key, 0, MAX_LINE_BYTES, &start));
		source = source_from_memory(start.data, start.size);
	} else {
		TRY(store_read(store, key, SIZE_UNKNOWN, NULL, &source));
		depth = RECORD_WHOLE;
	}
	struct error *err = record_decode(source, depth, out, torn);
	/* Only a sealed record goes on past its header, and a long one takes a second request. */
	if (start.size == MAX_LINE_BYTES && *torn && error_catch(&err, ERR_DAMAGED))
		return read_once(store, key, RECORD_WHOLE, out, torn);
	if (!error_is(err, ERR_DAMAGED) && !error_is(err, ERR_UNSUPPORTED))
		return err;
	SCOPED(str_drop) char *url = store_key_url(store, key);
	return error_wrap(err, "cannot use the record %s", url);
}

struct error *record_read_torn(struct store *store, const char *key, enum record_depth depth,
			       struct record *out, bool *torn)
{
	*torn = false;
	struct error *err = read_once(store, key, depth, out, torn);
	/*
	 * A tombstone may replace a long manifest between two ranges of it. Where records are
	 * written in place, each command that races to move a tag can spoil a read or two.
	 */
	for (int tries = 0; tries < MOST_REREADS && error_catch(&err, ERR_CHANGED); tries++)
		err = read_once(store, key, depth, out, torn);
	if (*torn && store_traits(store)->torn_records)
		return error_ignore(err, ERR_DAMAGED);
	return error_ignore(err, ERR_NOT_FOUND);
}

struct error *record_read(struct store *store, const char *key, enum record_depth depth,
			  struct record *out)
{
	bool torn;
	return record_read_torn(store, key, depth, out, &torn);
}

static struct error *write_once(struct store *store, const char *key, const struct record *record,
				enum write_mode mode)
{
	SCOPED(sink_drop) struct sink *sink = NULL;
	struct store_write how = { mode, SIZE_UNKNOWN, .withheld = record_withheld(record) };
	TRY(store_write(store, key, &how, &sink));
	TRY(record_encode(record, sink));
	return sink_finish(sink);
}

struct error *record_write(struct store *store, const char *key, const struct record *record,
			   enum write_mode mode)
{
	return WITH_RESTARTS(3, write_once(store, key, record, mode));
}

/*
 * Waits while the record is torn. A torn record that stays the same for a lease was left by a dead
 * writer, and is removed so that it does not block the name for ever.
 */
static struct error *read_settled(struct dataset *dataset, const char *key, struct record *out)
{
	struct store_info seen = { .size = SIZE_UNKNOWN }, now;
	for (int64_t since = 0;;) {
		bool torn;
		TRY(record_read_torn(dataset->store, key, RECORD_HEADER, out, &torn));
		if (!torn)
			return NULL;
		struct error *err = store_stat(dataset->store, key, &now);
		if (err)
			return error_ignore(err, ERR_NOT_FOUND);
		if (now.size != seen.size || !str_equal(now.stamp.text, seen.stamp.text))
			since = clock_elapsed();
		else if (clock_elapsed() - since > dataset->lease)
			return store_remove(dataset->store, key);
		seen = now;
		TRY(clock_sleep(LESSER(dataset->lease / 4, SECOND / 4)));
	}
}

/* A record that took a lease to write may have been removed as torn, so it has to be read back. */
static struct error *create_once(struct dataset *dataset, const char *key,
				 const struct record *record, bool *was_slow)
{
	int64_t began = clock_elapsed();
	TRY(record_write(dataset->store, key, record, WRITE_CREATE));
	*was_slow = store_traits(dataset->store)->torn_records &&
		    clock_elapsed() - began >= dataset->lease;
	return *was_slow ? error_new(ERR_CONFLICT, "writing %s took longer than the lease", key)
			 : NULL;
}

struct error *record_create_timed(struct dataset *dataset, const char *key,
				  const struct record *record, json_t **standing, bool *was_slow)
{
	json_t *header = record->header;
	const char *token = record_text(header, "token");
	for (int tries = 0;; tries++) {
		*was_slow = false;
		SCOPED(error_drop) struct error *err = create_once(dataset, key, record, was_slow);
		if (!err) {
			*standing = json_incref(header);
			return NULL;
		}
		SCOPED(record_release) struct record found = { 0 };
		bool taken = err->kind == ERR_CONFLICT;
		struct error *unreadable =
			taken ? read_settled(dataset, key, &found)
			      : record_read(dataset->store, key, RECORD_HEADER, &found);
		if (unreadable)
			return taken ? unreadable : error_first(TAKE(err), unreadable);
		if (found.header) {
			bool ours = token && str_equal(token, record_text(found.header, "token"));
			/* The record's writer may have failed just before making it durable. */
			TRY(store_flush_one(dataset->store, key));
			*standing = json_incref(ours ? header : found.header);
			return NULL;
		}
		if (!taken || tries == 3)
			return TAKE(err);
	}
}

struct error *record_create(struct dataset *dataset, const char *key, const struct record *record,
			    json_t **standing)
{
	return record_create_timed(dataset, key, record, standing, &(bool){ false });
}

void record_note_home(json_t *header, const struct dataset *dataset)
{
	SCOPED(str_drop) char *home = store_canonical_url(dataset->store);
	record_set(header, "stamped_in", home);
}

void record_drop_stamps_from_elsewhere(struct record *record, const struct dataset *dataset)
{
	const char *home = record_text(record->header, "stamped_in");
	SCOPED(str_drop) char *here = home && dataset ? store_canonical_url(dataset->store) : NULL;
	for (size_t i = 0; !str_equal(home, here) && i < record->files.count; i++)
		record->files.items[i].stamp = NULL;
}

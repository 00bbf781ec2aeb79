#include "core/version/page.h"

#include "base/compress.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "base/unicode.h"
#include "core/pool/objects.h"

/* Hashes are most of a page and do not shrink, so a higher level would gain little. */
#define LEVEL 6

void page_type_addresses(enum layout_id layout, struct filelist *files)
{
	for (size_t i = 0; layout == LAYOUT_PACKED && i < files->count; i++)
		if (files->items[i].at.text)
			files->items[i].at.kind = ADDRESS_EXTENTS;
}

static bool is_decomposed(const char *path)
{
	SCOPED(str_drop) char *composed = unicode_is_ascii(path) ? NULL : unicode_compose(path);
	return composed && !str_equal(composed, path);
}

struct error *page_encode(const struct dataset *dataset, const struct filelist *files,
			  struct buffer *object, struct page *out)
{
	*out = (struct page){ files->items[0].path, .entries = files->count,
			      .totals = filelist_totals(files),
			      .withheld = filelist_withheld(files) };
	for (size_t i = 0; i < files->count; i++) {
		out->has_index |= file_side_kind(&files->items[i]) == SIDE_INDEX;
		out->has_decomposed_name |= is_decomposed(files->items[i].path);
	}
	json_auto_t *header = record_header("page", NULL);
	record_set_number(header, "format", FORMAT_2);
	if (out->totals.unhashed)
		record_note_home(header, dataset);
	SCOPED(buffer_release) struct buffer text = { 0 };
	SCOPED(sink_drop) struct sink *sink = sink_to_buffer(&text);
	SCOPED(compressor_drop) struct compressor *compressor = compressor_new();
	TRY(record_encode(&(struct record){ header, *files }, sink));
	compress_frame(compressor, (struct span){ text.data, text.size }, (struct span){ 0 }, LEVEL,
		       object);
	out->size = object->size;
	out->hash = hash_of(object->data, object->size);
	return NULL;
}

static bool is_as_described(const struct record *record, const struct page *page)
{
	struct totals totals = filelist_totals(&record->files);
	return record_is(record->header, "page") &&
	       record_number(record->header, "format") == FORMAT_2 &&
	       record->files.count == page->entries &&
	       str_equal(record->files.items[0].path, page->first) &&
	       totals.files == page->totals.files && totals.bytes == page->totals.bytes;
}

struct error *page_decode(const struct dataset *dataset, const struct page *page,
			  struct span object, struct filelist *out)
{
	SCOPED(decompressor_drop) struct decompressor *decompressor = decompressor_new();
	SCOPED(buffer_release) struct buffer text = { 0 };
	if (object.size != page->size || !hash_equal(hash_of(object.data, object.size), page->hash))
		return error_new(ERR_DAMAGED, "its bytes do not match its checksum");
	if (!decompress_frame(decompressor, object, MAX_PAGE_TEXT, &text))
		return error_new(ERR_DAMAGED, "it is not a zstd frame of up to %zu MiB",
				 MAX_PAGE_TEXT / MIB);
	SCOPED(source_drop) struct source *source = source_from_memory(text.data, text.size);
	SCOPED(record_release) struct record record = { 0 };
	bool torn;
	TRY(record_decode(source, RECORD_WHOLE, &record, &torn));
	if (!is_as_described(&record, page))
		return error_new(ERR_DAMAGED, "it is not what the manifest says");
	record_drop_stamps_from_elsewhere(&record, dataset);
	page_type_addresses(page->layout, &record.files);
	filelist_absorb(out, &record.files);
	return NULL;
}

static struct error *fetch(struct dataset *dataset, const struct page *page, struct filelist *out)
{
	SCOPED(buffer_release) struct buffer object = { 0 };
	if (page->size > MAX_PAGE_SIZE)
		return error_new(ERR_DAMAGED, "it is larger than the limit of %zu MiB",
				 MAX_PAGE_SIZE / MIB);
	struct error *err = object_read(dataset, page->at, 0, (size_t)page->size, &object);
	if (error_catch(&err, ERR_NOT_FOUND))
		return error_new(ERR_DAMAGED, "it is missing");
	return err ? err
		   : page_decode(dataset, page, (struct span){ buffer_text(&object), object.size },
				 out);
}

struct error *page_read(struct dataset *dataset, const struct page *page, struct filelist *out)
{
	SCOPED(str_drop) char *key = object_key(page->at);
	TRY(interrupt_check());
	struct error *err = fetch(dataset, page, out);
	return error_is(err, ERR_DAMAGED)
		       ? error_wrap(err, "cannot use the page %s/%s", dataset->url, key)
		       : err;
}

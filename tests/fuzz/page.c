/* Pages, and manifests that name them. Checksums are made to match, or no input would get past. */
#include "base/compress.h"
#include "core/version/manifest.h"
#include "fuzz/fuzz.h"

static void decode_page(struct span object, const struct page *described)
{
	SCOPED(filelist_release) struct filelist files = { 0 };
	struct page page = *described;
	page.size = object.size;
	page.hash = hash_of(object.data, object.size);
	if (!accepted(page_decode(NULL, &page, object, &files)))
		return;
	assert(files.count == page.entries);
	for (size_t i = 0; i < files.count; i++)
		assert(!files.items[i].at.text || path_is_contained(files.items[i].at.text));
}

static void decode_manifest(const struct buffer *entries, bool paged)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	SCOPED(record_release) struct record record = { 0 };
	char sum[HASH_TEXT_SIZE];
	size_t lines = 0;
	bool torn;
	for (size_t i = 0; i < entries->size; i++)
		lines += entries->data[i] == '\n';
	hash_format(hash_of(entries->data, entries->size), sum);
	buffer_format(&text,
		      "{\"format\":2,\"type\":\"manifest\",\"paged\":%s,\"entries\":%zu,\"xxh128\":"
		      "\"%s\"}\n",
		      paged ? "true" : "false", lines, sum);
	buffer_add(&text, entries->data, entries->size);
	SCOPED(source_drop) struct source *source = source_from_memory(text.data, text.size);
	if (!accepted(record_decode(source, RECORD_WHOLE, &record, &torn)))
		return;
	pages_want_prefix(&record.pages, "a");
	for (size_t i = 0; i < record.pages.count; i++)
		assert(path_is_contained(record.pages.items[i].at));
}

void fuzz(const struct buffer *input)
{
	static struct compressor *compressor;
	const struct page page = { "a/b", .entries = 2, .totals = { 1, 6 } };
	SCOPED(buffer_release) struct buffer frame = { 0 };
	compressor = compressor ?: compressor_new();
	compress_frame(compressor, (struct span){ input->data, input->size }, (struct span){ 0 }, 1,
		       &frame);
	decode_page((struct span){ frame.data, frame.size }, &page);
	decode_page((struct span){ input->data, input->size }, &page);
	decode_manifest(input, true);
	decode_manifest(input, false);
}

/* Manifests and the other records. */
#include "core/version/manifest.h"
#include "core/version/version.h"
#include "fuzz/fuzz.h"

static bool decode(const struct buffer *text, struct record *out)
{
	SCOPED(source_drop) struct source *source = source_from_memory(text->data, text->size);
	bool torn;
	return accepted(record_decode(source, RECORD_WHOLE, out, &torn));
}

void fuzz(const struct buffer *input)
{
	SCOPED(record_release) struct record record = { 0 }, again = { 0 };
	if (!decode(input, &record))
		return;
	for (size_t i = 0; i < record.files.count; i++) {
		const struct file *file = &record.files.items[i];
		assert(!*file->path || path_is_contained(file->path));
		assert(!file->at.text || path_is_contained(file->at.text));
	}
	SCOPED(buffer_release) struct buffer text = { 0 };
	SCOPED(sink_drop) struct sink *sink = sink_to_buffer(&text);
	if (accepted(record_encode(&record, sink)))
		assert(decode(&text, &again) && again.files.count == record.files.count);
	SCOPED(version_release) struct version version = { str_copy("version") };
	if (accepted(manifest_take(NULL, &version, &record)))
		accepted(filelist_normalize(&version.files, NULL));
}

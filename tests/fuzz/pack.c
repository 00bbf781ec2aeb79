/* A pack's table of contents, its frames, and the extents that point into it. */
#include "base/compress.h"
#include "core/layout/packed/extent.h"
#include "core/layout/packed/toc.h"
#include "fuzz/fuzz.h"

static void decode_table(struct span tail, uint64_t pack_size)
{
	SCOPED(toc_release) struct toc toc = { 0 };
	if (!toc_decode(tail, pack_size, &toc))
		return;
	const struct toc_entry *last = &toc.items[toc.count - 1];
	assert(last->offset + last->length + toc_size(toc.count) == pack_size);
	for (size_t i = 0; i < toc.count; i++)
		toc_matches(&toc.items[i], tail);
}

/* With its checksum made to match, or no input would get past that. */
static void decode_as_entries(const struct buffer *input)
{
	SCOPED(toc_release) struct toc toc = { 0 };
	SCOPED(buffer_release) struct buffer table = { 0 };
	uint32_t frames = 0;
	for (size_t at = 0; at + sizeof(*toc.items) <= input->size; at += sizeof(*toc.items)) {
		ARRAY_PUSH(&toc, (struct toc_entry){ 0 });
		memcpy(&toc.items[toc.count - 1], input->data + at, sizeof(*toc.items));
		frames += toc.items[toc.count - 1].length;
	}
	toc_encode(&toc, "t.0.pack", &table);
	decode_table((struct span){ table.data, table.size }, frames + table.size);
}

static void decode_frames(struct span frames)
{
	static struct decompressor *decompressor;
	SCOPED(buffer_release) struct buffer out = { 0 };
	char exact[6];
	decompressor = decompressor ?: decompressor_new();
	decompress_exactly(decompressor, frames, frames, exact, sizeof(exact));
	decompress_frame(decompressor, frames, MAX_EXTENT_SIZE, &out);
	assert(out.capacity <= 2 * MAX_EXTENT_SIZE);
}

static void parse_row(const char *row)
{
	for (struct extent extent; *row && extent_parse(&row, &extent);) {
		assert(path_is_contained(extent.frames.object));
		assert(width_is_valid(extent.frames.width) && width_is_valid(extent.anchor.width));
		assert(extent_is_list(&extent) || extent.size <= MAX_EXTENT_SIZE);
		assert(GREATER(extent.frames.length, extent.anchor.length) <= STORE_MAX_RANGE);
	}
}

void fuzz(const struct buffer *input)
{
	struct span bytes = { input->data, input->size };
	decode_table(bytes, bytes.size);
	decode_as_entries(input);
	decode_frames(bytes);
	parse_row(input->data);
}

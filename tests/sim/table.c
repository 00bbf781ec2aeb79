#include "sim/table.h"

#include "core/layout/packed/extent.h"

/* A row is shorter than the smallest chunk, and longer than the cutter's window. */
#define CELLS_IN_ROW 6

#define MODEL_NOTE "{\"__metadata__\":{\"text\":\""

/* Weights of a few exponents, whose lowest bits depend on the edition. */
static void expand_model(const char *text, struct buffer *out)
{
	char *edition;
	unsigned long count = strtoul(text + 1, &edition, 10), width = count < 1000 ? 2 : 4;
	SCOPED(str_drop)
	char *header =
		str_format(MODEL_NOTE "%s\"},\"w%lu\":{\"dtype\":\"%s\",\"data_offsets\":[0,%lu]}}",
			   text, count, width == 2 ? "BF16" : "F32", count * width);
	buffer_add_little(out, strlen(header), 8);
	buffer_add(out, header, strlen(header));
	uint64_t trained = hash_short(edition, strlen(edition)) | 1;
	for (unsigned long i = 0; i < count; i++) {
		uint64_t luck = hash_short((const unsigned long[]){ count, i }, 2 * sizeof(i));
		uint64_t weight = ((luck & 0x81FFFFFF) | 0x3C000000) >> (32 - 8 * width);
		buffer_add_little(out, weight + (luck * trained >> 62), width);
	}
}

void table_expand(const char *text, struct buffer *out)
{
	if (*text == '#') {
		expand_model(text, out);
		return;
	}
	if (*text != '@') {
		buffer_add(out, text, strlen(text));
		return;
	}
	char *edition;
	unsigned long rows = strtoul(text + 1, &edition, 10);
	buffer_format(out, "%s\n", text);
	for (unsigned long row = 0; row < rows; row++) {
		for (unsigned long cell = 0; cell < CELLS_IN_ROW; cell++) {
			const unsigned long place[] = { rows, row, cell };
			char digits[HASH_TEXT_SIZE];
			hash_format(hash_of(place, sizeof(place)), digits);
			buffer_add(out, digits, HASH_TEXT_SIZE - 1);
		}
		buffer_format(out, "%s\n", edition);
	}
}

void table_abbreviate(struct buffer *bytes)
{
	const char *all = buffer_text(bytes);
	const char *note = bytes->size > 8 ? str_after(all + 8, MODEL_NOTE) : NULL;
	SCOPED(str_drop)
	char *text =
		note ? str_slice(note, strcspn(note, "\"")) : str_slice(all, strcspn(all, "\n"));
	SCOPED(buffer_release) struct buffer table = { 0 };
	table_expand(text, &table);
	if (table.size != bytes->size || memcmp(buffer_text(&table), all, table.size) != 0)
		return;
	buffer_clear(bytes);
	buffer_add(bytes, text, strlen(text));
}

struct packs_named {
	struct strlist for_frames, for_anchors;
};

static struct error *add_extents(struct shape *shape, struct extent_walk *walk,
				 struct packs_named *packs)
{
	for (bool listed = false;;) {
		struct extent extent;
		TRY(extent_walk_next(walk, &extent));
		if (!extent.size)
			return NULL;
		listed |= extent_is_list(&extent);
		shape->lists += extent_is_list(&extent);
		strlist_add(&packs->for_frames, extent.frames.object);
		bool is_numbers = extent.frames.width && !extent_is_list(&extent);
		shape->whole_numbers += is_numbers && !extent.anchor.length;
		if (!extent.anchor.length)
			continue;
		if (is_numbers)
			++*(listed ? &shape->listed_differences : &shape->inline_differences);
		else
			++*(listed ? &shape->listed_deltas : &shape->inline_deltas);
		strlist_add(&packs->for_anchors, extent.anchor.object);
	}
}

struct error *shape_add(struct shape *shape, struct dataset *dataset, struct version *version)
{
	SCOPED(extent_walk_release) struct extent_walk walk = { 0 };
	struct packs_named packs = { 0 };
	struct error *err = version_list_files(dataset, version);
	shape->pages += version->pages.count;
	for (size_t i = 0; !err && i < version->files.count; i++) {
		extent_walk_start(&walk, dataset, &version->files.items[i]);
		err = add_extents(shape, &walk, &packs);
	}
	strlist_sort(&packs.for_frames);
	for (size_t i = 0; i < packs.for_anchors.count; i++)
		shape->lone_anchors +=
			strlist_find(&packs.for_frames, packs.for_anchors.items[i]) < 0;
	strlist_release(&packs.for_frames);
	strlist_release(&packs.for_anchors);
	return err;
}

const char *shape_lack(const struct shape *shape)
{
	return !shape->inline_deltas   ? "delta in an entry"
	       : !shape->lists	       ? "list of extents"
	       : !shape->listed_deltas ? "delta in a list"
	       : !shape->lone_anchors  ? "pack that only anchors need"
	       : !shape->pages	       ? "page"
				       : NULL;
}

const char *shape_lack_of_numbers(const struct shape *shape)
{
	return !shape->inline_differences   ? "difference of numbers in an entry"
	       : !shape->listed_differences ? "difference of numbers in a list"
					    : NULL;
}

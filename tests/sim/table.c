#include "sim/table.h"

#include "core/layout/packed/extent.h"

/* A row is shorter than the smallest chunk, and longer than the cutter's window. */
#define CELLS_IN_ROW 6

void table_expand(const char *text, struct buffer *out)
{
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
	SCOPED(str_drop) char *first_line = str_slice(all, strcspn(all, "\n"));
	SCOPED(buffer_release) struct buffer table = { 0 };
	table_expand(first_line, &table);
	if (table.size == bytes->size && str_equal(buffer_text(&table), all))
		buffer_truncate(bytes, strlen(first_line));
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
		if (!extent.anchor.length)
			continue;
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

#include "core/layout/packed/row.h"

#include "base/compress.h"
#include "core/dataset/record.h"
#include "core/layout/packed/toc.h"

/* Neighbours make one extent up to this size, so that several threads can share a file's work. */
#define LARGEST_JOINED (2 * MIB)
#define LONGEST_IN_ENTRY (32 * KIB)
#define LONGEST_IN_LIST (4 * MIB)
/* The rest of a line is for the path, in which a character can take six bytes. */
#define LONGEST_OF_LISTS (MAX_LINE_BYTES - 7 * MAX_PATH_BYTES)

struct writing {
	struct deposit *deposit;
	unsigned withheld;
	struct buffer *extents; /* the extents that are in no list yet */
	uint64_t size;		/* the bytes that those extents give */
	struct buffer *out;
};

static struct error *write_list(struct writing *writing)
{
	SCOPED(str_drop) char *name = deposit_new_name(writing->deposit, "", LIST_SUFFIX);
	SCOPED(compressor_drop) struct compressor *compressor = compressor_new();
	SCOPED(buffer_release) struct buffer frame = { 0 };
	compress_frame(compressor, buffer_span(writing->extents), (struct span){ 0 }, LIST_LEVEL,
		       &frame);
	compress_pad(keyring_padding(writing->deposit->dataset, frame.size + label_size(name)),
		     &frame);
	label_append(name, &frame);
	struct extent list = { { .length = (uint32_t)frame.size }, .size = writing->size };
	stpncpy(list.frames.object, name, sizeof(list.frames.object) - 1);
	list.frames.width = extents_first_width(writing->extents->data);
	extent_append(writing->out, &list);
	if (writing->out->size > LONGEST_OF_LISTS)
		return error_new(ERR_FAILED, "a file has too many extents for the packed layout");
	buffer_clear(writing->extents);
	writing->size = 0;
	return deposit_put(writing->deposit, name, &frame, writing->withheld, false);
}

static bool join(struct extent *extent, const struct extent *next)
{
	if (extent->anchor.length || next->anchor.length || extent->stands_alone ||
	    next->stands_alone || extent->frames.width || next->frames.width ||
	    extent->size + next->size > LARGEST_JOINED ||
	    range_end(&extent->frames) != next->frames.offset ||
	    !str_equal(extent->frames.object, next->frames.object))
		return false;
	extent->frames.length += next->frames.length;
	extent->size += next->size;
	return true;
}

void row_add(struct row *row, const struct extent *extent)
{
	if (row->last.size && join(&row->last, extent))
		return;
	row_text(row);
	row->last = *extent;
}

const char *row_text(struct row *row)
{
	if (row->last.size)
		extent_append(&row->text, &row->last);
	row->last.size = 0;
	return buffer_text(&row->text);
}

void row_release(struct row *row)
{
	buffer_release(&row->text);
}

bool row_needs_lists(const char *text)
{
	return strnlen(text, LONGEST_IN_ENTRY + 1) > LONGEST_IN_ENTRY;
}

struct error *row_write_lists(struct deposit *deposit, const char *text, unsigned withheld,
			      struct buffer *out)
{
	SCOPED(buffer_release) struct buffer extents = { 0 };
	struct writing writing = { deposit, withheld, &extents, .out = out };
	for (struct extent extent; extent_parse(&text, &extent);) {
		if (extents.size > LONGEST_IN_LIST)
			TRY(write_list(&writing));
		extent_append(&extents, &extent);
		writing.size += extent.size;
	}
	return write_list(&writing);
}

#include "core/layout/packed/extent.h"

#include <inttypes.h>

#include "base/compress.h"
#include "core/layout/packed/toc.h"

#define MAX_DIGITS 18

static void append_range(struct buffer *row, const char *separator, const struct range *range)
{
	buffer_format(row, "%s%s %" PRIu32 " %" PRIu32, separator, range->object, range->offset,
		      range->length);
	if (range->width)
		buffer_format(row, ":%" PRIu32, range->width);
}

void extent_append(struct buffer *row, const struct extent *extent)
{
	append_range(row, row->size ? "," : "", &extent->frames);
	buffer_format(row, " %" PRIu64, extent->size);
	if (extent->anchor.length)
		append_range(row, " ", &extent->anchor);
}

/* A space, and then digits. */
static bool parse_number(const char **at, uint64_t *out)
{
	size_t digits = **at == ' ' ? strspn(*at + 1, "0123456789") : 0;
	if (!digits || digits > MAX_DIGITS)
		return false;
	*out = strtoull(*at + 1, NULL, 10);
	*at += 1 + digits;
	return true;
}

static bool parse_range(const char **at, struct range *out)
{
	size_t letters = strspn(*at, "0123456789abcdefghijklmnopqrstuvwxyz.");
	uint64_t offset, length;
	if (letters >= sizeof(out->object))
		return false;
	memcpy(out->object, *at, letters);
	out->object[letters] = '\0';
	*at += letters;
	if (!parse_number(at, &offset) || !parse_number(at, &length) || !length ||
	    length > STORE_MAX_RANGE || offset + length > UINT32_MAX)
		return false;
	out->offset = (uint32_t)offset;
	out->length = (uint32_t)length;
	if (**at != ':')
		return true;
	out->width = (uint32_t)((*at)[1] - '0');
	if (!out->width || !width_is_valid(out->width))
		return false;
	*at += 2;
	return true;
}

uint32_t extents_first_width(const char *row)
{
	const char *colon = row ? strchr(row, ':') : NULL;
	return colon ? (uint32_t)(colon[1] - '0') : 0;
}

bool extent_is_list(const struct extent *extent)
{
	return str_ends_with(extent->frames.object, LIST_SUFFIX);
}

bool extent_parse(const char **row, struct extent *out)
{
	*out = (struct extent){ 0 };
	if (!parse_range(row, &out->frames) || !parse_number(row, &out->size) || !out->size)
		return false;
	bool is_list = extent_is_list(out);
	if (!is_list &&
	    (!str_ends_with(out->frames.object, PACK_SUFFIX) || out->size > MAX_EXTENT_SIZE))
		return false;
	if (**row == ' ' && !is_list) {
		++*row;
		if (!parse_range(row, &out->anchor) ||
		    !str_ends_with(out->anchor.object, PACK_SUFFIX))
			return false;
	}
	return !**row || *(*row)++ == ',';
}

void extent_walk_start(struct extent_walk *walk, const struct dataset *dataset,
		       const struct file *file)
{
	const char *row = address_as(file->at, ADDRESS_EXTENTS);
	*walk = (struct extent_walk){ dataset, row ? row : "", "", file->size, .list = walk->list };
}

void extent_walk_release(struct extent_walk *walk)
{
	buffer_release(&walk->list);
}

bool extent_list_decode(struct span frame, struct buffer *row)
{
	SCOPED(decompressor_drop) struct decompressor *decompressor = decompressor_new();
	return decompress_frame(decompressor, frame, MAX_LIST_TEXT, row);
}

static bool label_is_of_another(const char *name, struct span list)
{
	size_t length = strlen(LIST_SUFFIX);
	return list.size >= length &&
	       !memcmp((const char *)list.data + list.size - length, LIST_SUFFIX, length) &&
	       !label_ends(name, list);
}

static struct error *open_list(struct extent_walk *walk, const struct extent *list)
{
	const struct range *range = &list->frames;
	SCOPED(buffer_release) struct buffer frame = { 0 };
	bool is_recalled = object_recall(walk->dataset, range->object, &frame);
	struct error *err = is_recalled ? NULL
					: object_read_to_keep(walk->dataset, range->object,
							      range->offset, range->length, &frame);
	if (error_catch(&err, ERR_NOT_FOUND))
		return error_new(ERR_DAMAGED, "its list of extents %s is missing", range->object);
	TRY(err);
	if (!extent_list_decode(buffer_span(&frame), &walk->list))
		return error_new(ERR_DAMAGED, "its list of extents %s cannot be read",
				 range->object);
	bool is_another = label_is_of_another(range->object, buffer_span(&frame));
	if (is_another && walk->checks_labels)
		return error_new(ERR_DAMAGED, "another list of extents is in the place of %s",
				 range->object);
	if (!is_another && !is_recalled)
		object_remember(walk->dataset, range->object, buffer_span(&frame));
	walk->listed = buffer_text(&walk->list);
	walk->bytes_left_in_list = list->size;
	return NULL;
}

struct error *extent_walk_next(struct extent_walk *walk, struct extent *out)
{
	bool in_list = *walk->listed || walk->bytes_left_in_list;
	const char **row = in_list ? &walk->listed : &walk->row;
	uint64_t *left = in_list ? &walk->bytes_left_in_list : &walk->bytes_left;
	*out = (struct extent){ 0 };
	if (!**row && !*left)
		return NULL;
	if (!extent_parse(row, out) || out->size > *left || (in_list && extent_is_list(out))) {
		*out = (struct extent){ 0 };
		return error_new(ERR_DAMAGED,
				 "its extents are malformed, or do not add up to its size");
	}
	*left -= out->size;
	return extent_is_list(out) ? open_list(walk, out) : NULL;
}

struct error *extents_each(const struct dataset *dataset, const struct file *file, extent_fn *visit,
			   void *arg)
{
	SCOPED(extent_walk_release) struct extent_walk walk = { 0 };
	extent_walk_start(&walk, dataset, file);
	for (uint64_t offset = 0;;) {
		struct extent extent;
		TRY(extent_walk_next(&walk, &extent));
		if (!extent.size)
			return NULL;
		if (extent_is_list(&extent))
			continue;
		TRY(visit(&extent, offset, arg));
		offset += extent.size;
	}
}

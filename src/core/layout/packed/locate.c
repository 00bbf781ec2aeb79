#include "core/layout/packed/locate.h"

#include "base/report.h"
#include "core/layout/packed/packed.h"
#include "core/layout/packed/refit.h"
#include "core/layout/packed/row.h"
#include "core/layout/packed/tracing.h"
#include "core/layout/patch.h"

static struct error *read_list(const struct atlas *atlas, struct range list, struct buffer *out)
{
	SCOPED(buffer_release) struct buffer frame = { 0 };
	TRY(atlas_read_range(atlas, list, &frame));
	if (!extent_list_decode(buffer_span(&frame), out))
		buffer_clear(out);
	return NULL;
}

/* If the writer has put this row into a list, replaces the row with the list's extent. */
static struct error *find_list(const struct atlas *atlas, uint64_t size, struct buffer *row)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	for (size_t i = 0; row_needs_lists(row->data) && i < atlas->objects->count; i++) {
		const struct inventory_item *item = &atlas->objects->items[i];
		const char *name = object_at_key(item->key);
		uint64_t length = inventory_size_inside(atlas->dataset, item);
		struct extent list = { { .length = (uint32_t)length }, .size = size };
		if (!str_ends_with(name, LIST_SUFFIX) || !object_same_writer(name, atlas->lost) ||
		    !length || length > STORE_MAX_RANGE)
			continue;
		stpncpy(list.frames.object, name, sizeof(list.frames.object) - 1);
		TRY(read_list(atlas, list.frames, &text));
		if (!str_equal(buffer_text(&text), row->data))
			continue;
		list.frames.width = extents_first_width(row->data);
		buffer_clear(row);
		extent_append(row, &list);
	}
	return NULL;
}

static struct error *locate_entry(const struct atlas *atlas, const struct page_draft *draft,
				  size_t index)
{
	struct file *entry = &draft->entries->items[index];
	SCOPED(buffer_release) struct buffer row = { 0 };
	SCOPED(tracing_release)
	struct tracing tracing = { .atlas = atlas, draft->earlier[index], draft->made };
	if (!entry->size)
		return NULL;
	struct error *err =
		tracing_run(&tracing, (struct spare){ draft->lot, draft->first + index }, entry);
	if (err || (entry->at.text && !tracing.has_own))
		return error_ignore(err, ERR_DAMAGED);
	tracing_write_row(&tracing, 0, entry->size, &row);
	TRY(find_list(atlas, entry->size, &row));
	entry->at = (struct address){ filelist_keep(draft->entries, row.data), ADDRESS_EXTENTS };
	return NULL;
}

struct error *packed_locate(const struct mending *mending, const struct page_draft *draft)
{
	SCOPED(atlas_release)
	struct atlas atlas = { mending->dataset, draft->name, draft->objects };
	TRY(atlas_read(&atlas));
	for (size_t i = 0; i < draft->entries->count; i++)
		TRY(locate_entry(&atlas, draft, i));
	return NULL;
}

struct list_repair {
	struct mending *mending;
	const struct file *file;
	struct extent list;
	uint64_t offset; /* in the file, of the bytes that the list gives */
	struct tracing tracing;
};

static struct error *rebuild_list(struct spare spare, void *arg)
{
	struct list_repair *repair = arg;
	const struct range *range = &repair->list.frames;
	SCOPED(buffer_release) struct buffer row = { 0 }, object = { 0 }, label = { 0 };
	SCOPED(codec_release) struct codec codec = { 0 };
	const struct coding coding = { .level = LIST_LEVEL };
	/* If one sound copy has a chunk that the packs lack, every copy has. */
	if (repair->tracing.has_failed && spare.file->hashed)
		return spare_unfit();
	TRY(tracing_run(&repair->tracing, spare, repair->file));
	label_append(range->object, &label);
	if (!tracing_write_row(&repair->tracing, repair->offset, repair->list.size, &row) ||
	    range->offset)
		return spare_unfit();
	/* A list of dsver 2.0 has no room for a label. */
	bool has_label = range->length > label.size &&
			 refit_frame(&codec, coding, buffer_span(&row), (struct span){ 0 },
				     range->length - label.size, &object);
	if (has_label)
		buffer_add(&object, label.data, label.size);
	else if (!refit_frame(&codec, coding, buffer_span(&row), (struct span){ 0 }, range->length,
			      &object))
		return spare_unfit();
	return patch_object(repair->mending, range->object, buffer_span(&object),
			    repair->file->withheld, true);
}

static bool is_list(const char *name, struct span bytes, const void *arg)
{
	const struct range *range = arg;
	SCOPED(buffer_release) struct buffer text = { 0 };
	(void)name;
	return bytes.size == range_end(range) && extent_list_decode(bytes, &text);
}

static struct error *mend_list(struct mending *mending, const struct file *file, struct extent list,
			       uint64_t offset)
{
	const char *name = list.frames.object;
	SCOPED(inventory_release) struct inventory objects = { 0 };
	SCOPED(atlas_release) struct atlas atlas = { mending->dataset, name, &objects };
	struct list_repair repair = { mending, file, list, offset, { .atlas = &atlas } };
	bool done;
	TRY(patch_from_copy(mending, name, file->withheld, is_list, &list.frames, &done));
	if (done)
		return NULL;
	TRY(version_find_written(mending->dataset, mending->version, &repair.tracing.made));
	TRY(objects_list(mending->dataset, &objects));
	TRY(atlas_read(&atlas));
	struct error *err = spares_try(mending->spares, file, rebuild_list, &repair, &done);
	tracing_release(&repair.tracing);
	if (!err && !done)
		report_warning(
			"cannot mend the list of extents %s of %s: that takes a sound copy of "
			"its file, and the tables of its packs",
			name, mending->dataset->url);
	return err;
}

/* Does the list open, and give just its share of the file? */
static struct error *check_list(const struct dataset *dataset, const struct extent *list)
{
	SCOPED(buffer_release) struct buffer row = { 0 };
	SCOPED(extent_walk_release) struct extent_walk walk = { 0 };
	extent_append(&row, list);
	extent_walk_start(
		&walk, dataset,
		&(struct file){ .size = list->size, .at = { row.data, ADDRESS_EXTENTS } });
	for (struct extent extent = *list; extent.size;)
		TRY(extent_walk_next(&walk, &extent));
	return NULL;
}

static struct error *mend_lists_of(struct mending *mending, const struct file *file)
{
	const char *row = address_as(file->at, ADDRESS_EXTENTS);
	struct extent list;
	for (uint64_t offset = 0; row && extent_parse(&row, &list); offset += list.size) {
		if (!extent_is_list(&list) || json_object_get(mending->settled, list.frames.object))
			continue;
		struct error *err = check_list(mending->dataset, &list);
		if (!error_catch(&err, ERR_DAMAGED)) {
			TRY(err);
			continue;
		}
		json_object_set_new_nocheck(mending->settled, list.frames.object, json_true());
		TRY(mend_list(mending, file, list, offset));
	}
	return NULL;
}

struct error *locate_mend_lists(struct mending *mending, const struct subset *files)
{
	EACH_FILE (file, &mending->version->files)
		if (content_wants(files, file))
			TRY(mend_lists_of(mending, file));
	return NULL;
}

#include "core/layout/packed/locate.h"

#include "base/interrupt.h"
#include "base/pool.h"
#include "base/report.h"
#include "core/layout/packed/extent.h"
#include "core/layout/packed/packed.h"
#include "core/layout/packed/refit.h"
#include "core/layout/packed/row.h"
#include "core/layout/packed/slicer.h"
#include "core/layout/packed/toc.h"
#include "core/layout/patch.h"

struct listed_pack {
	const char *name;
	const struct inventory_item *item;
	struct toc toc;
};

struct place_of_chunk {
	const struct listed_pack *pack;
	const struct toc_entry *entry;
};

/* Every chunk in the pool. */
struct atlas {
	const struct dataset *dataset;
	const char *lost; /* the page or list; its writer's own packs are the likeliest */
	const struct inventory *objects;
	struct {
		struct listed_pack *items;
		size_t count, capacity;
	} packs;
	struct place_of_chunk *items;
	size_t count, capacity;
	struct index by_digest, by_landmark;

	/* For tensors' chunks. A false match costs only time, so no item is compared. */
	struct {
		uint32_t *items;
		size_t count, capacity;
	} steps; /* each of their sizes, once */
	struct index by_step;
};

static void atlas_release(struct atlas *atlas)
{
	for (size_t i = 0; i < atlas->packs.count; i++)
		toc_release(&atlas->packs.items[i].toc);
	free(atlas->packs.items);
	free(atlas->items);
	index_release(&atlas->by_digest);
	index_release(&atlas->by_landmark);
	free(atlas->steps.items);
	index_release(&atlas->by_step);
}

static struct error *read_table(size_t index, void *arg)
{
	const struct atlas *atlas = arg;
	struct listed_pack *pack = &atlas->packs.items[index];
	TRY(interrupt_check());
	TRY(error_ignore(toc_read(atlas->dataset, pack->name,
				  inventory_size_inside(atlas->dataset, pack->item), &pack->toc),
			 ERR_NOT_FOUND, ERR_DENIED));
	if (toc_check_label(&pack->toc, pack->name) == TOC_OTHER_LABEL)
		toc_release(&pack->toc);
	return NULL;
}

static int compare_newest_first(const void *a, const void *b)
{
	int64_t one = ((const struct listed_pack *)a)->item->modified,
		other = ((const struct listed_pack *)b)->item->modified;
	return (one < other) - (one > other);
}

static uint64_t hash_of_step(uint64_t landmark, size_t size)
{
	const uint64_t parts[] = { landmark & ~LANDMARK_LAST, size };
	return index_hash(parts, sizeof(parts));
}

static bool add_once(struct index *index, uint64_t hash)
{
	bool is_new = !index_next(index, hash, &(size_t){ 0 });
	if (is_new)
		index_add(index, hash, 0);
	return is_new;
}

static void add_step(struct atlas *atlas, const struct toc_entry *entry)
{
	add_once(&atlas->by_step, hash_of_step(entry->landmark, entry->size));
	if (entry->size && add_once(&atlas->by_step, hash_of_step(NO_LANDMARK, entry->size)))
		ARRAY_PUSH(&atlas->steps, entry->size);
}

static struct error *atlas_read(struct atlas *atlas)
{
	for (size_t i = 0; i < atlas->objects->count; i++) {
		const struct inventory_item *item = &atlas->objects->items[i];
		if (str_ends_with(item->key, PACK_SUFFIX))
			ARRAY_PUSH(&atlas->packs,
				   (struct listed_pack){ object_at_key(item->key), item });
	}
	ARRAY_SORT(&atlas->packs, compare_newest_first);
	TRY(pool_for(atlas->packs.count, store_traits(atlas->dataset->store)->width, read_table,
		     atlas));
	for (size_t i = 0; i < atlas->packs.count; i++) {
		const struct listed_pack *pack = &atlas->packs.items[i];
		for (size_t j = 0; j < pack->toc.count; j++) {
			const struct toc_entry *entry = &pack->toc.items[j];
			uint32_t number = (uint32_t)atlas->count;
			ARRAY_PUSH(atlas, (struct place_of_chunk){ pack, entry });
			index_add(&atlas->by_digest,
				  index_hash(&entry->digest, sizeof(entry->digest)), number);
			if (landmark_is_of_tensor(entry->landmark))
				add_step(atlas, entry);
			if (!entry->age && entry->landmark != NO_LANDMARK)
				index_add(&atlas->by_landmark,
					  index_hash(&entry->landmark, sizeof(entry->landmark)),
					  number);
		}
	}
	return NULL;
}

static struct range range_of(const struct place_of_chunk *place)
{
	return toc_extent(place->pack->name, place->entry).frames;
}

/*
 * Several packs may have a chunk. The lost object's writer is likeliest to have named its own pack,
 * and after that the newest pack that was there at the time.
 */
static bool is_likelier(const struct atlas *atlas, const struct place_of_chunk *place,
			const struct place_of_chunk *best, int64_t made)
{
	if (!best || object_same_writer(best->pack->name, atlas->lost))
		return !best;
	if (object_same_writer(place->pack->name, atlas->lost))
		return true;
	bool is_late = place->pack->item->modified > made;
	return best->pack->item->modified > made ? !is_late || place > best
						 : !is_late && place < best;
}

static const struct place_of_chunk *find_chunk(const struct atlas *atlas, struct sha256 digest,
					       int64_t made)
{
	const struct place_of_chunk *best = NULL;
	uint64_t hash = index_hash(&digest, sizeof(digest));
	const uint32_t *number;
	for (size_t tried = 0; (number = index_next(&atlas->by_digest, hash, &tried));) {
		const struct place_of_chunk *place = &atlas->items[*number];
		if (!memcmp(&place->entry->digest, &digest, sizeof(digest)) &&
		    is_likelier(atlas, place, best, made))
			best = place;
	}
	return best;
}

/* A sink that cuts a file, and finds the extent of each chunk. */
struct tracing {
	struct chunk_sink sink;
	const struct atlas *atlas;
	const struct file *earlier; /* the file at that path in another version, or NULL */
	int64_t made;		    /* when the lost object was written, at the latest */
	struct codec codec;
	struct span chunk;
	struct buffer delta, frame, anchor, undone;
	struct buffer table; /* the part of a table that has yet to be cut */
	uint64_t name;	     /* that table's landmark, until its first chunk is cut */
	const struct place_of_chunk *last_anchor;
	struct extent *items; /* one for each chunk */
	size_t count, capacity;
	bool has_own; /* some chunk is in a pack of the lost object's writer */
	bool has_failed;
};

static void tracing_release(struct tracing *tracing)
{
	chunk_sink_release(&tracing->sink);
	codec_release(&tracing->codec);
	buffer_release(&tracing->delta);
	buffer_release(&tracing->frame);
	buffer_release(&tracing->anchor);
	buffer_release(&tracing->undone);
	buffer_release(&tracing->table);
	free(tracing->items);
}

static struct error *read_range(const struct atlas *atlas, struct range range, struct buffer *out)
{
	buffer_clear(out);
	return error_ignore(
		object_read(atlas->dataset, range.object, range.offset, range.length, out),
		ERR_NOT_FOUND, ERR_DAMAGED);
}

/* Gives the extent this anchor, if it has none yet and the anchor undoes the delta. */
static struct error *try_anchor(struct tracing *tracing, struct range anchor, struct extent *extent)
{
	size_t size = tracing->chunk.size;
	if (extent->anchor.length)
		return NULL;
	TRY(read_range(tracing->atlas, anchor, &tracing->frame));
	buffer_reserve(&tracing->undone, size);
	if (codec_decode_anchor(&tracing->codec, buffer_span(&tracing->frame), &tracing->anchor) &&
	    codec_decode(&tracing->codec, buffer_span(&tracing->delta),
			 buffer_span(&tracing->anchor), tracing->undone.data, size) &&
	    !memcmp(tracing->undone.data, tracing->chunk.data, size))
		extent->anchor = anchor;
	return NULL;
}

static struct error *try_place(struct tracing *tracing, const struct place_of_chunk *place,
			       struct extent *extent)
{
	if (extent->anchor.length || place->entry->age)
		return NULL;
	TRY(try_anchor(tracing, range_of(place), extent));
	if (extent->anchor.length)
		tracing->last_anchor = place;
	return NULL;
}

/* No table says what a delta's anchor is, so this retraces the guesses that a writer makes. */
static struct error *find_anchor(struct tracing *tracing, const struct toc_entry *delta,
				 struct extent *extent)
{
	const struct atlas *atlas = tracing->atlas;
	const struct place_of_chunk *end = atlas->items + atlas->count,
				    *last = tracing->last_anchor;
	uint64_t hash = index_hash(&delta->landmark, sizeof(delta->landmark));
	const uint32_t *number;
	TRY(read_range(atlas, extent->frames, &tracing->delta));
	for (size_t tried = 0; (number = index_next(&atlas->by_landmark, hash, &tried));)
		if (atlas->items[*number].entry->landmark == delta->landmark)
			TRY(try_place(tracing, &atlas->items[*number], extent));
	for (size_t i = 0; last && i < 3 && last + i < end; i++)
		TRY(try_place(tracing, last + i, extent));
	const char *row =
		tracing->earlier ? address_as(tracing->earlier->at, ADDRESS_EXTENTS) : NULL;
	for (struct extent old; row && !extent->anchor.length && extent_parse(&row, &old);)
		if (!extent_is_list(&old))
			TRY(try_anchor(tracing, old.anchor.length ? old.anchor : old.frames,
				       extent));
	/* What has been spent on a first delta is its own length and its anchor's. */
	for (const struct place_of_chunk *place = atlas->items;
	     place < end && !extent->anchor.length; place++)
		if (delta->age == 1 ? place->entry->length == delta->spent - delta->length
				    : last && place->pack == last->pack)
			TRY(try_place(tracing, place, extent));
	return NULL;
}

static struct error *trace_chunk(struct tracing *tracing, struct span chunk)
{
	const struct place_of_chunk *place =
		find_chunk(tracing->atlas, sha256_of(chunk.data, chunk.size), tracing->made);
	struct extent extent =
		place ? toc_extent(place->pack->name, place->entry) : (struct extent){ 0 };
	tracing->chunk = chunk;
	if (place && place->entry->age)
		TRY(find_anchor(tracing, place->entry, &extent));
	tracing->has_failed = !place || (place->entry->age && !extent.anchor.length);
	if (tracing->has_failed)
		return spare_unfit();
	tracing->has_own |= object_same_writer(place->pack->name, tracing->atlas->lost);
	ARRAY_PUSH(tracing, extent);
	return NULL;
}

/* The size of the chunk that the rest of a table starts with, or else the usual step. */
static size_t next_step(const struct tracing *tracing)
{
	const struct atlas *atlas = tracing->atlas;
	const struct place_of_chunk *best = NULL;
	for (size_t i = 0; i < atlas->steps.count; i++) {
		struct span chunk = { tracing->table.data, atlas->steps.items[i] };
		if (chunk.size > tracing->table.size)
			continue;
		uint64_t landmark = tracing->name
					    ? tracing->name
					    : landmark_of_end(&tracing->sink.slicer.cutter, chunk);
		if (chunk.size >= CUTTER_WINDOW &&
		    !index_next(&atlas->by_step, hash_of_step(landmark, chunk.size),
				&(size_t){ 0 }))
			continue;
		const struct place_of_chunk *place =
			find_chunk(atlas, sha256_of(chunk.data, chunk.size), tracing->made);
		best = place && is_likelier(atlas, place, best, tracing->made) ? place : best;
	}
	return best ? best->entry->size : LESSER(tracing->table.size, TENSOR_STEP);
}

/* A writer cuts a table where its base was cut, so only the packs can tell where that was. */
static struct error *take_chunk(struct chunk_sink *sink, struct span chunk, struct cut cut)
{
	struct tracing *tracing = (struct tracing *)sink;
	struct buffer *table = &tracing->table;
	bool may_have_shifted = cut.may_be_table || (cut.in_tensor && !cut.width);
	if (!may_have_shifted)
		return trace_chunk(tracing, chunk);
	if (cut.landmark & LANDMARK_FIRST)
		tracing->name = cut.landmark;
	buffer_add(table, chunk.data, chunk.size);
	while (table->size >= (cut.landmark & LANDMARK_LAST ? 1 : LARGEST_CHUNK)) {
		size_t step = next_step(tracing);
		TRY(trace_chunk(tracing, (struct span){ table->data, step }));
		memmove(table->data, table->data + step, table->size - step);
		buffer_truncate(table, table->size - step);
		tracing->name = 0;
	}
	return NULL;
}

/* ERR_DAMAGED unless every chunk is found. */
static struct error *trace(struct tracing *tracing, struct spare spare, const struct file *wanted)
{
	tracing->sink.take = take_chunk;
	buffer_clear(&tracing->table);
	tracing->count = 0;
	struct sink *sink = chunk_sink_begin(&tracing->sink, tracing->atlas->dataset, wanted->size);
	TRY(spare_read(spare, wanted, sink));
	return sink_finish(sink);
}

/* Writes the extents of the chunks from `from` on, which give `size` bytes. */
static bool write_row(const struct tracing *tracing, uint64_t from, uint64_t size,
		      struct buffer *out)
{
	SCOPED(row_release) struct row row = { 0 };
	uint64_t written = 0;
	for (uint64_t i = 0, at = 0; i < tracing->count; at += tracing->items[i++].size) {
		if (at < from || at >= from + size)
			continue;
		written += tracing->items[i].size;
		row_add(&row, &tracing->items[i]);
	}
	buffer_format(out, "%s", row_text(&row));
	return written == size;
}

static struct error *read_list(const struct atlas *atlas, struct range list, struct buffer *out)
{
	SCOPED(buffer_release) struct buffer frame = { 0 };
	TRY(read_range(atlas, list, &frame));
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
		trace(&tracing, (struct spare){ draft->lot, draft->first + index }, entry);
	if (err || (entry->at.text && !tracing.has_own))
		return error_ignore(err, ERR_DAMAGED);
	write_row(&tracing, 0, entry->size, &row);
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
	TRY(trace(&repair->tracing, spare, repair->file));
	label_append(range->object, &label);
	if (!write_row(&repair->tracing, repair->offset, repair->list.size, &row) || range->offset)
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

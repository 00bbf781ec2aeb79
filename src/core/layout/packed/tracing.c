#include "core/layout/packed/tracing.h"

#include "core/layout/packed/row.h"

void tracing_release(struct tracing *tracing)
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

/* Gives the extent this anchor, if it has none yet and the anchor undoes the delta. */
static struct error *try_anchor(struct tracing *tracing, struct range anchor, struct extent *extent)
{
	size_t size = tracing->chunk.size;
	if (extent->anchor.length)
		return NULL;
	TRY(atlas_read_range(tracing->atlas, anchor, &tracing->frame));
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
	TRY(try_anchor(tracing, atlas_range(place), extent));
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
	TRY(atlas_read_range(atlas, extent->frames, &tracing->delta));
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
		atlas_find(tracing->atlas, sha256_of(chunk.data, chunk.size), tracing->made);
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
		    !atlas_may_have_step(atlas, landmark, chunk.size))
			continue;
		const struct place_of_chunk *place =
			atlas_find(atlas, sha256_of(chunk.data, chunk.size), tracing->made);
		best = place && atlas_is_likelier(atlas, place, best, tracing->made) ? place : best;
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

struct error *tracing_run(struct tracing *tracing, struct spare spare, const struct file *wanted)
{
	tracing->sink.take = take_chunk;
	buffer_clear(&tracing->table);
	tracing->count = 0;
	struct sink *sink = chunk_sink_begin(&tracing->sink, tracing->atlas->dataset, wanted->size);
	TRY(spare_read(spare, wanted, sink));
	return sink_finish(sink);
}

bool tracing_write_row(const struct tracing *tracing, uint64_t from, uint64_t size,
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

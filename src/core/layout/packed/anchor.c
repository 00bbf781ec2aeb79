#include "core/layout/packed/anchor.h"

#include "core/layout/packed/cutter.h"
#include "core/layout/packed/refit.h"

/* How far from the delta's place its anchor is looked for, in another version of the file. */
#define REACH (2 * LARGEST_CHUNK)

struct search {
	const struct lost_anchor *lost;
	const struct wreck *wreck;
	const struct toc_entry *entry; /* the anchor's, if the old table is left */
	const struct dataset *mirror;  /* whose extents are being walked */
	struct buffer *bytes, *frame;
};

static struct error *undoes(struct workshop *shop, struct span anchor, const struct extent *delta,
			    bool *out)
{
	SCOPED(memory_drop) char *chunk = memory_zeroed((size_t)delta->size, 1);
	TRY(workshop_read(shop, &delta->frames, &shop->frames));
	*out = codec_decode(&shop->codec, buffer_span(&shop->frames), anchor, chunk,
			    (size_t)delta->size);
	return NULL;
}

/* A lost delta can tell nothing. Then the lengths must come out just as they were. */
static bool gives_old_lengths(const struct search *search, struct span anchor)
{
	const struct lost_anchor *lost = search->lost;
	SCOPED(buffer_release) struct buffer frames = { 0 };
	struct codec *codec = &lost->shop->codec;
	const struct extent *delta = lost->delta;
	return codec_encode(codec, usual_coding(delta->anchor.width), anchor, (struct span){ 0 },
			    &frames) == delta->anchor.length &&
	       codec_encode(codec, usual_coding(delta->frames.width), lost->chunk, anchor,
			    &frames) == delta->frames.length;
}

/* Without its digest, an anchor is known by undoing every delta that has it and is still sound. */
static struct error *is_anchor(const struct search *search, struct span bytes, bool *out)
{
	struct workshop *shop = search->lost->shop;
	const struct extent *own = search->lost->delta;
	if (search->entry) {
		struct sha256 digest = sha256_of(bytes.data, bytes.size);
		*out = !memcmp(&digest, &search->entry->digest, sizeof(digest));
		return NULL;
	}
	TRY(undoes(shop, bytes, own, out));
	if (!*out && workshop_find(shop, own->frames.object))
		*out = gives_old_lengths(search, bytes);
	for (size_t i = 0; *out && i < search->wreck->deltas.count; i++) {
		const struct extent *other = &search->wreck->deltas.items[i];
		if (other->anchor.offset == own->anchor.offset &&
		    !workshop_find(shop, other->frames.object))
			TRY(undoes(shop, bytes, other, out));
	}
	return NULL;
}

static struct error *try_bytes(const struct search *search, struct span bytes)
{
	const struct lost_anchor *lost = search->lost;
	bool is_it = false;
	if (search->bytes->size)
		return NULL;
	TRY(is_anchor(search, bytes, &is_it));
	buffer_clear(search->frame);
	if (is_it && refit_frame(&lost->shop->codec, usual_coding(lost->delta->anchor.width), bytes,
				 (struct span){ 0 }, lost->delta->anchor.length, search->frame))
		buffer_add(search->bytes, bytes.data, bytes.size);
	return NULL;
}

static struct error *try_chunks(const struct search *search, const struct buffer *stretch)
{
	struct cutter cutter;
	cutter_start(&cutter, search->lost->shop->mending->dataset);
	for (size_t at = 0, size; at < stretch->size; at += size) {
		size = cutter_scan(&cutter, (struct span){ stretch->data + at, stretch->size - at },
				   &(uint64_t){ 0 });
		TRY(try_bytes(search, (struct span){ stretch->data + at, size }));
	}
	return NULL;
}

/* Leaves `out` empty if the frame gives nothing. */
static struct error *read_mirrored(const struct search *search, const struct range *anchor,
				   struct buffer *out)
{
	SCOPED(buffer_release) struct buffer frame = { 0 };
	TRY(object_read(search->mirror, anchor->object, anchor->offset, anchor->length, &frame));
	if (!codec_decode_anchor(&search->lost->shop->codec, buffer_span(&frame), out))
		buffer_clear(out);
	return NULL;
}

/* A stretch of a mirror's file, and the same with each delta's anchor in place of its chunk. */
struct rewind {
	const struct search *search;
	uint64_t start; /* of the stretch, in the file */
	struct buffer now, before;
};

static void rewind_release(struct rewind *rewind)
{
	buffer_release(&rewind->now);
	buffer_release(&rewind->before);
}

static struct error *rewind_extent(const struct extent *extent, uint64_t offset, void *arg)
{
	struct rewind *rewind = arg;
	SCOPED(buffer_release) struct buffer anchor = { 0 };
	uint64_t from = GREATER(offset, rewind->start),
		 to = LESSER(offset + extent->size, rewind->start + rewind->now.size);
	if (from >= to)
		return offset > rewind->start ? error_stop() : NULL;
	if (!extent->anchor.length) {
		buffer_add(&rewind->before, rewind->now.data + (from - rewind->start), to - from);
		return NULL;
	}
	TRY(read_mirrored(rewind->search, &extent->anchor, &anchor));
	buffer_add(&rewind->before, anchor.data, anchor.size);
	return NULL;
}

/*
 * If either side is encrypted, a packed mirror cuts its files in other places, so none of its
 * anchors is ours. Put back among its unedited chunks, they still give the older bytes.
 */
static struct error *try_chunks_near(const struct search *search, struct spare spare)
{
	uint64_t offset = search->lost->offset;
	SCOPED(rewind_release) struct rewind rewind = { search, offset - LESSER(offset, REACH) };
	TRY(content_read_at(spare.lot->content, spare.file, rewind.start, 2 * REACH + LARGEST_CHUNK,
			    &rewind.now));
	TRY(try_chunks(search, &rewind.now));
	if (search->bytes->size || spare.file->at.kind != ADDRESS_EXTENTS)
		return NULL;
	TRY(error_ignore(extents_each(search->mirror, spare.file, rewind_extent, &rewind),
			 ERR_STOP));
	return try_chunks(search, &rewind.before);
}

/* A packed mirror has most likely kept the same anchor, for a delta at the same place. */
static struct error *try_mirrored(const struct extent *extent, uint64_t offset, void *arg)
{
	const struct search *search = arg;
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	if (offset != search->lost->offset || !extent->anchor.length)
		return offset > search->lost->offset ? error_stop() : NULL;
	TRY(read_mirrored(search, &extent->anchor, &bytes));
	return bytes.size ? try_bytes(search, buffer_span(&bytes)) : NULL;
}

static struct error *search_spare(struct spare spare, void *arg)
{
	struct search *search = arg;
	bool is_packed = spare.file->at.kind == ADDRESS_EXTENTS;
	search->mirror = spare.lot->content->dataset;
	if (is_packed && spare.lot->is_own)
		return spare_unfit();
	if (is_packed)
		TRY(error_ignore(extents_each(search->mirror, spare.file, try_mirrored, search),
				 ERR_STOP));
	/* Only a reading from its start finds a file's tensors, and the catalogue does that. */
	if (!search->bytes->size && !search->lost->delta->anchor.width)
		TRY(try_chunks_near(search, spare));
	return search->bytes->size ? NULL : spare_unfit();
}

static struct error *consider(struct span bytes, void *arg, bool *found)
{
	const struct search *search = arg;
	TRY(try_bytes(search, bytes));
	*found = search->bytes->size > 0;
	return NULL;
}

/* Other bytes than the anchor's may undo its deltas too, but would not do as part of a file. */
static bool is_only_anchor(const struct wreck *wreck, const struct range *anchor)
{
	for (size_t i = 0; i < wreck->uses.count; i++) {
		const struct extent *use = &wreck->uses.items[i].extent;
		if (use->size && use->frames.offset <= anchor->offset &&
		    anchor->offset < range_end(&use->frames))
			return false;
	}
	return true;
}

struct error *anchor_find(const struct lost_anchor *lost, struct buffer *bytes,
			  struct buffer *frame)
{
	const struct range *anchor = &lost->delta->anchor;
	const struct wreck *wreck = workshop_find(lost->shop, anchor->object);
	buffer_clear(bytes);
	if (!wreck)
		return NULL;
	struct search search = { lost, wreck, wreck_entry_at(wreck, anchor->offset),
				 NULL, bytes, frame };
	if (!search.entry && !(lost->shop->knows_all_uses && is_only_anchor(wreck, anchor)))
		return NULL;
	/* In a file that only grows, the anchor is the start of the chunk. */
	if (search.entry && search.entry->size <= lost->chunk.size)
		TRY(try_bytes(&search, (struct span){ lost->chunk.data, search.entry->size }));
	if (bytes->size)
		return NULL;
	struct spares *spares = lost->shop->mending->spares;
	TRY(spares_try_path(spares, lost->path, search_spare, &search, &(bool){ false }));
	if (bytes->size)
		return NULL;
	struct chunk_query query = { search.entry ? &search.entry->digest : NULL, anchor->length,
				     consider, &search };
	return catalogue_search(&lost->shop->catalogue, spares, &lost->shop->codec, &query);
}

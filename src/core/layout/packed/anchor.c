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

static struct error *try_chunks_near(const struct search *search, struct spare spare)
{
	SCOPED(buffer_release) struct buffer near = { 0 };
	uint64_t offset = search->lost->offset;
	struct cutter cutter;
	cutter_start(&cutter, search->lost->shop->mending->dataset);
	TRY(content_read_at(spare.lot->content, spare.file, offset - LESSER(offset, REACH),
			    2 * REACH + LARGEST_CHUNK, &near));
	for (size_t at = 0, size; at < near.size; at += size) {
		size = cutter_scan(&cutter, (struct span){ near.data + at, near.size - at },
				   &(uint64_t){ 0 });
		TRY(try_bytes(search, (struct span){ near.data + at, size }));
	}
	return NULL;
}

/* A packed mirror has most likely kept the same anchor, for a delta at the same place. */
static struct error *try_mirrored(const struct extent *extent, uint64_t offset, void *arg)
{
	const struct search *search = arg;
	const struct range *range = &extent->anchor;
	SCOPED(buffer_release) struct buffer frame = { 0 }, bytes = { 0 };
	if (offset != search->lost->offset || !range->length)
		return offset > search->lost->offset ? error_stop() : NULL;
	TRY(object_read(search->mirror, range->object, range->offset, range->length, &frame));
	if (!codec_decode_anchor(&search->lost->shop->codec, buffer_span(&frame), &bytes))
		return NULL;
	return try_bytes(search, buffer_span(&bytes));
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

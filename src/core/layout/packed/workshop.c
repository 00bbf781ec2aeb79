#include "core/layout/packed/workshop.h"

#include "base/interrupt.h"
#include "base/report.h"
#include "core/layout/packed/slicer.h"
#include "core/layout/patch.h"
#include "core/pool/replace.h"

static uint64_t image_start(const struct workshop *shop, const struct wreck *wreck)
{
	return (uint64_t)(wreck - shop->items) * MAX_PACK_SIZE;
}

bool pack_is_genuine(const char *name, struct span pack)
{
	SCOPED(toc_release) struct toc toc = { 0 };
	return toc_decode_whole(pack, &toc) && toc_check_label(&toc, name) == TOC_OWN_LABEL;
}

static struct error *take_in(struct workshop *shop, const char *name)
{
	struct buffer *bytes = &shop->frames;
	struct toc toc = { 0 };
	struct remains remains;
	buffer_clear(bytes);
	TRY(interrupt_check());
	TRY(object_read_remains(shop->mending->dataset, name, bytes, &remains));
	if (!remains.has_hole && !remains.is_standby && pack_is_genuine(name, buffer_span(bytes)))
		return NULL;
	toc_decode(buffer_span(bytes), bytes->size, &toc);
	ARRAY_PUSH(shop,
		   (struct wreck){ str_copy(name), (uint32_t)bytes->size, toc,
				   toc_check_label(&toc, name) == TOC_OTHER_LABEL,
				   .is_changed = remains.is_standby, .has_hole = remains.has_hole,
				   .withheld = WITHHELD_FROM_ALL });
	return scratch_write(shop->images, image_start(shop, &shop->items[shop->count - 1]),
			     buffer_span(bytes));
}

struct error *workshop_open(struct workshop *shop, struct mending *mending,
			    const struct strlist *names)
{
	*shop = (struct workshop){ mending, .catalogue = { mending->dataset } };
	TRY(scratch_open(&shop->images));
	for (size_t i = 0; i < names->count; i++)
		TRY(take_in(shop, names->items[i]));
	return NULL;
}

void workshop_release(struct workshop *shop)
{
	for (size_t i = 0; i < shop->count; i++) {
		free(shop->items[i].name);
		toc_release(&shop->items[i].toc);
		free(shop->items[i].uses.items);
		free(shop->items[i].edges.items);
		free(shop->items[i].deltas.items);
	}
	free(shop->items);
	scratch_drop(&shop->images);
	codec_release(&shop->codec);
	buffer_release(&shop->frames);
	buffer_release(&shop->anchor);
	catalogue_release(&shop->catalogue);
}

struct wreck *workshop_find(const struct workshop *shop, const char *name)
{
	size_t at = STR_LOWER_BOUND(shop->items, shop->count, name, name);
	return at < shop->count && str_equal(shop->items[at].name, name) ? &shop->items[at] : NULL;
}

static struct wreck *wreck_of(const struct workshop *shop, const struct range *range)
{
	return range->length && range_end(range) <= MAX_PACK_SIZE
		       ? workshop_find(shop, range->object)
		       : NULL;
}

static bool note_use(struct workshop *shop, struct extent extent, const struct file *file)
{
	struct wreck *wreck = wreck_of(shop, &extent.frames);
	if (!wreck)
		return false;
	wreck->withheld = wreck->uses.count ? wreck->withheld | file->withheld : file->withheld;
	ARRAY_PUSH(&wreck->uses, (struct use){ extent });
	return true;
}

bool workshop_note(struct workshop *shop, const struct extent *extent, const struct file *file)
{
	bool by_anchor = note_use(shop, (struct extent){ extent->anchor }, file);
	if (by_anchor)
		ARRAY_PUSH(&wreck_of(shop, &extent->anchor)->deltas, *extent);
	return note_use(shop, *extent, file) || by_anchor;
}

struct error *workshop_read(const struct workshop *shop, const struct range *range,
			    struct buffer *out)
{
	const struct wreck *wreck = wreck_of(shop, range);
	buffer_clear(out);
	TRY(interrupt_check());
	if (wreck)
		return scratch_read(shop->images, image_start(shop, wreck) + range->offset,
				    range->length, out);
	return error_ignore(object_read(shop->mending->dataset, range->object, range->offset,
					range->length, out),
			    ERR_NOT_FOUND, ERR_DAMAGED);
}

struct error *workshop_decode(struct workshop *shop, const struct extent *extent,
			      struct buffer *out)
{
	struct span prefix = { 0 };
	buffer_clear(out);
	if (extent->anchor.length) {
		TRY(workshop_decode(shop, &(struct extent){ extent->anchor }, &shop->anchor));
		prefix = buffer_span(&shop->anchor);
		if (!prefix.size)
			return NULL;
	}
	TRY(workshop_read(shop, &extent->frames, &shop->frames));
	struct span frames = buffer_span(&shop->frames);
	size_t size = extent->size ? (size_t)extent->size : codec_stated_size(frames);
	if (size > MAX_EXTENT_SIZE)
		return NULL;
	buffer_reserve(out, size);
	bool is_sound = codec_decode(&shop->codec, frames, prefix, out->data, size);
	buffer_truncate(out, is_sound ? size : 0);
	return NULL;
}

struct error *workshop_write(struct workshop *shop, const struct range *range, const void *frames)
{
	struct wreck *wreck = wreck_of(shop, range);
	if (!wreck)
		return NULL;
	wreck->is_changed = true;
	wreck->size = GREATER(wreck->size, range_end(range));
	return scratch_write(shop->images, image_start(shop, wreck) + range->offset,
			     (struct span){ frames, range->length });
}

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_uses(const void *a, const void *b)
{
	const struct extent *one = a, *other = b;
	int order = compare_numbers(one->frames.offset, other->frames.offset);
	order = order ? order : compare_numbers(one->frames.length, other->frames.length);
	return order ? order : compare_numbers(one->size, other->size);
}

static int compare_edges(const void *a, const void *b)
{
	return compare_numbers(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void sort_uses(struct wreck *wreck)
{
	size_t kept = 0;
	ARRAY_SORT(&wreck->uses, compare_uses);
	for (size_t i = 0; i < wreck->uses.count; i++) {
		const struct use *use = &wreck->uses.items[i];
		if (kept && !compare_uses(use, &wreck->uses.items[kept - 1]))
			continue;
		ARRAY_PUSH(&wreck->edges, use->extent.frames.offset);
		ARRAY_PUSH(&wreck->edges, range_end(&use->extent.frames));
		wreck->uses.items[kept++] = *use;
	}
	wreck->uses.count = kept;
	ARRAY_SORT(&wreck->edges, compare_edges);
}

static struct error *read_image(const struct workshop *shop, const struct wreck *wreck,
				struct buffer *out)
{
	return scratch_read(shop->images, image_start(shop, wreck), wreck->size, out);
}

static struct error *assess(struct workshop *shop, struct wreck *wreck)
{
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	sort_uses(wreck);
	TRY(read_image(shop, wreck, &bytes));
	bool seems_whole = toc_matches_all(&wreck->toc, buffer_span(&bytes));
	for (size_t i = 0; i < wreck->uses.count; i++) {
		struct use *use = &wreck->uses.items[i];
		TRY(workshop_decode(shop, &use->extent, &bytes));
		use->was_sound = bytes.size;
		use->gave = hash_of(bytes.data, bytes.size);
		/* An unlabelled pack that is whole, but does not decode, is another pack. */
		wreck->is_foreign |= seems_whole && !use->was_sound && !use->extent.anchor.length;
	}
	return NULL;
}

struct error *workshop_assess(struct workshop *shop)
{
	for (size_t i = 0; i < shop->count; i++)
		TRY(assess(shop, &shop->items[i]));
	return NULL;
}

const struct toc_entry *wreck_entry_at(const struct wreck *wreck, uint32_t offset)
{
	struct toc without_label = wreck->toc;
	without_label.count -= toc_check_label(&wreck->toc, wreck->name) != TOC_UNLABELLED;
	return wreck->is_foreign ? NULL : toc_entry_at(&without_label, offset);
}

size_t wreck_edge_after(const struct wreck *wreck, uint32_t offset)
{
	size_t low = 0, high = wreck->edges.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (wreck->edges.items[middle] <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A new table in the making, for the image in `pack`. */
struct listing {
	struct workshop *shop;
	const struct wreck *wreck;
	struct buffer *pack;
	struct toc toc;
	struct buffer chunk;
	struct cutter cutter;
};

static void listing_release(struct listing *listing)
{
	toc_release(&listing->toc);
	buffer_release(&listing->chunk);
}

/* Describes the frame at the entry's offset, and leaves its size 0 if the frame gives nothing. */
static struct error *list_frame(struct listing *listing, const struct use *use, uint32_t limit,
				struct toc_entry *entry)
{
	struct span rest = { listing->pack->data + entry->offset, limit - entry->offset };
	struct extent frame = { use->extent.frames, use->extent.anchor };
	frame.frames.offset = entry->offset;
	entry->width = (uint8_t)frame.frames.width;
	entry->length = frame.frames.length =
		(uint32_t)(entry->width ? rest.size : decompress_frame_length(rest));
	if (!entry->length)
		return NULL;
	TRY(workshop_decode(listing->shop, &frame, &listing->chunk));
	struct span chunk = buffer_span(&listing->chunk);
	cutter_end_file(&listing->cutter);
	if (cutter_scan(&listing->cutter, chunk, &entry->landmark) < chunk.size)
		entry->landmark = NO_LANDMARK;
	/* The tensor's name is lost, so the next save goes by the order of chunks. */
	if (entry->width)
		entry->landmark = LANDMARK_OF_TENSOR;
	if (entry->landmark == NO_LANDMARK)
		entry->landmark = cutter_sketch(&listing->cutter, chunk);
	entry->digest = sha256_of(chunk.data, chunk.size);
	entry->size = (uint32_t)chunk.size;
	entry->age = frame.anchor.length > 0;
	entry->spent = frame.anchor.length + entry->length;
	return NULL;
}

/* What no version uses need not be found again. Its entry has a digest that no chunk has. */
static void list_gap(struct listing *listing, uint32_t limit, struct toc_entry *entry)
{
	SCOPED(buffer_release) struct buffer padding = { 0 };
	entry->length = limit - entry->offset;
	entry->size = listing->shop->knows_all_uses && compress_pad(entry->length, &padding);
	if (entry->size)
		memcpy(listing->pack->data + entry->offset, padding.data, padding.size);
}

/* Leaves the table empty if a frame cannot be described. */
static struct error *list_frames(struct listing *listing)
{
	const struct wreck *wreck = listing->wreck;
	const struct use *next = wreck->uses.items, *end = next + wreck->uses.count, *widest = next;
	uint32_t last_edge = wreck->edges.items[wreck->edges.count - 1];
	for (uint32_t at = 0; at < last_edge || wreck_entry_at(wreck, at);) {
		for (; next < end && next->extent.frames.offset <= at; next++)
			if (range_end(&next->extent.frames) > range_end(&widest->extent.frames))
				widest = next;
		const struct toc_entry *old = wreck_entry_at(wreck, at);
		bool is_used = widest->extent.frames.offset <= at &&
			       at < range_end(&widest->extent.frames);
		uint32_t limit = old && !is_used ? at + old->length
						 : wreck->edges.items[wreck_edge_after(wreck, at)];
		struct toc_entry entry = { .offset = at };
		if (old && toc_matches(old, buffer_span(listing->pack)))
			entry = *old;
		else if (is_used)
			TRY(list_frame(listing, widest, limit, &entry));
		else
			list_gap(listing, limit, &entry);
		if (!entry.size) {
			listing->toc.count = 0;
			break;
		}
		entry.checksum =
			toc_checksum((struct span){ listing->pack->data + at, entry.length });
		ARRAY_PUSH(&listing->toc, entry);
		at += entry.length;
	}
	return NULL;
}

/* Replaces the image in `pack` with one that has a new table, if that can be made. */
static struct error *renew_table(struct workshop *shop, const struct wreck *wreck,
				 struct buffer *pack, bool *done)
{
	SCOPED(buffer_release) struct buffer draft = { 0 };
	SCOPED(listing_release) struct listing listing = { shop, wreck, &draft };
	buffer_add(&draft, pack->data, pack->size);
	cutter_start(&listing.cutter, shop->mending->dataset);
	TRY(list_frames(&listing));
	if (!listing.toc.count)
		return NULL;
	const struct toc_entry *last = &listing.toc.items[listing.toc.count - 1];
	buffer_truncate(&draft, last->offset + last->length);
	toc_pad(shop->mending->dataset, &listing.toc, wreck->name, 0, &draft);
	toc_encode(&listing.toc, wreck->name, &draft);
	*done = draft.size <= MAX_PACK_SIZE;
	if (*done) {
		buffer_clear(pack);
		buffer_add(pack, draft.data, draft.size);
	}
	return NULL;
}

struct outcome {
	bool is_harmed, is_right;
};

static struct error *check_uses(struct workshop *shop, const struct wreck *wreck,
				struct outcome *out)
{
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	*out = (struct outcome){ .is_right = !wreck->has_doubters };
	for (size_t i = 0; i < wreck->uses.count; i++) {
		const struct use *use = &wreck->uses.items[i];
		TRY(workshop_decode(shop, &use->extent, &bytes));
		out->is_right &= bytes.size > 0;
		out->is_harmed |= use->was_sound && !wreck->is_foreign &&
				  !hash_equal(use->gave, hash_of(bytes.data, bytes.size));
	}
	return NULL;
}

struct error *workshop_deliver(struct workshop *shop, struct wreck *wreck)
{
	struct mending *mending = shop->mending;
	SCOPED(buffer_release) struct buffer pack = { 0 };
	struct outcome outcome;
	if (!wreck->uses.count)
		return NULL;
	TRY(check_uses(shop, wreck, &outcome));
	if (outcome.is_harmed) {
		report_warning("cannot mend the pack %s of %s without harm to what else it holds",
			       wreck->name, mending->dataset->url);
		return NULL;
	}
	TRY(read_image(shop, wreck, &pack));
	bool is_whole = !wreck->is_foreign && toc_matches_all(&wreck->toc, buffer_span(&pack));
	if (!is_whole && outcome.is_right) {
		TRY(renew_table(shop, wreck, &pack, &is_whole));
		wreck->is_changed |= is_whole;
	}
	/*
	 * Bytes that do not decrypt may have just one wrong bit, so zeros must not replace them
	 * unless the pack is then whole.
	 */
	if (!wreck->is_changed && !(wreck->has_hole && is_whole))
		return NULL;
	return patch_object(mending, wreck->name, buffer_span(&pack), wreck->withheld, is_whole);
}

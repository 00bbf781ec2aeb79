#include "core/layout/packed/batch.h"

#include "base/numbers/sample.h"

/* The chunk to compress an item against: its likely forerunner, or that forerunner's anchor. */
static uint32_t choose_anchor(struct batch *batch, const struct batch_item *item)
{
	if (item->likely == NO_CHUNK)
		return NO_CHUNK;
	struct chunk likely = stock_get(batch->stock, item->likely);
	uint32_t number = likely.entry.age ? likely.anchor : item->likely;
	if (number == NO_CHUNK)
		return NO_CHUNK;
	struct chunk anchor = stock_get(batch->stock, number);
	/*
	 * Storing the chunk whole costs about as much as copying its anchor would, and makes later
	 * deltas smaller.
	 */
	if (anchor.is_gathered)
		return NO_CHUNK;
	/* Every load would have to fetch the anchor, so the anchor must not dwarf the chunk. */
	bool in_proportion = anchor.entry.length <= 4 * (size_t)item->entry.size + KIB;
	return anchor.usable && anchor.withheld == item->withheld && in_proportion ? number
										   : NO_CHUNK;
}

static void sketch(const struct batch *batch, struct batch_item *item, struct span data)
{
	item->entry.landmark = cutter_sketch(batch->cutter, data);
	if (item->likely == NO_CHUNK && item->path)
		item->likely = matcher_find_moved(batch->matcher, item->path, item->entry.landmark);
}

static void identify(struct batch *batch)
{
	const char *data = batch->bytes.data;
	for (size_t i = 0; i < batch->count; data += batch->items[i++].entry.size) {
		struct batch_item *item = &batch->items[i];
		item->entry.digest = sha256_of(data, item->entry.size);
		item->is_new = stock_claim(batch->stock, item->entry.digest, item->withheld,
					   item->likely, &item->number);
		if (item->is_new && item->entry.landmark == NO_LANDMARK)
			sketch(batch, item, (struct span){ data, item->entry.size });
		item->anchor = item->is_new ? choose_anchor(batch, item) : NO_CHUNK;
		if (item->anchor == NO_CHUNK)
			continue;
		struct extent anchor = stock_extent(batch->stock, item->anchor);
		fetch_add(&batch->anchors, &anchor.frames);
	}
}

/* Returns their length. */
static size_t add_frames(struct batch *batch, unsigned width, struct span data, struct span anchor)
{
	return codec_encode(&batch->codec, usual_coding(width), data, anchor, &batch->frames);
}

/* Is the delta at most half the chunk's whole frame? The anchor's ratio often settles that. */
static bool is_under_half(struct batch *batch, struct span data, size_t delta,
			  const struct toc_entry *anchor)
{
	if (2 * (uint64_t)delta * anchor->size <= (uint64_t)anchor->length * data.size)
		return true;
	size_t whole = add_frames(batch, 0, data, (struct span){ 0 });
	buffer_truncate(&batch->frames, batch->frames.size - whole);
	return 2 * delta <= whole;
}

/*
 * How to store a tensor's chunk against an anchor of numbers: as differences of this width, or as
 * an edit of its bytes if those have only shifted. Returns false if the two are unrelated.
 */
static bool choose_delta(struct numbers numbers, bool may_be_table, struct span anchor,
			 unsigned *width)
{
	struct span data = numbers.bytes;
	size_t head = data.size / numbers.width / 16 * 15 * numbers.width;
	struct numbers tail = { { (const char *)data.data + head, data.size - head },
				numbers.width };
	bool lines_up = data.size == anchor.size && data.size % numbers.width == 0;
	/* In a smooth series, a row is near to the row that had its place. */
	*width = lines_up && may_be_table && sample_has_shifted(data, anchor) ? 0 : numbers.width;
	if (!*width)
		return true;
	if (lines_up && sample_is_near(tail, (const char *)anchor.data + head))
		return true;
	if (!sample_overlaps(data, anchor))
		return lines_up && sample_is_near(numbers, anchor.data);
	*width = 0;
	return true;
}

/*
 * Deltas on one anchor grow as the edits pile up. Once a delta costs more than this chunk's
 * versions have cost on average, the anchor included, a new anchor is the cheaper way on.
 */
static bool try_delta(struct batch *batch, struct batch_item *item, struct span data,
		      const struct fetched *fetched)
{
	struct toc_entry anchor = stock_get(batch->stock, item->anchor).entry;
	struct toc_entry last = stock_get(batch->stock, item->likely).entry;
	if (fetched->problem || toc_checksum(fetched->bytes) != anchor.checksum ||
	    !codec_decode_anchor(&batch->codec, fetched->bytes, &batch->anchor_bytes))
		return false;
	struct span prefix = buffer_span(&batch->anchor_bytes);
	unsigned width = anchor.width ? cut_width(item->cut, data) : 0;
	if (width &&
	    !choose_delta((struct numbers){ data, width }, item->cut.may_be_table, prefix, &width))
		return false;

	size_t delta = add_frames(batch, width, data, prefix);
	uint64_t versions = (uint64_t)last.age + 1, spent = (uint64_t)last.spent + delta;
	item->entry.age = (uint32_t)versions;
	item->entry.spent = (uint32_t)spent;
	item->entry.width = (uint8_t)width;
	if (delta * versions > last.spent || spent > UINT32_MAX || versions > MAX_AGE)
		return false;
	/* Differences of weights seldom halve their size, and pay well before that. */
	return width ? delta < anchor.length - anchor.length / 32
		     : is_under_half(batch, data, delta, &anchor);
}

static void encode(struct batch *batch, struct batch_item *item, struct span data,
		   const struct fetched *anchor)
{
	struct toc_entry *entry = &item->entry;
	entry->offset = (uint32_t)batch->frames.size;
	if (!anchor || !try_delta(batch, item, data, anchor)) {
		buffer_truncate(&batch->frames, entry->offset);
		item->anchor = NO_CHUNK;
		entry->age = 0;
		entry->width = (uint8_t)codec_encode_whole(
			&batch->codec, cut_width(item->cut, data), data, &batch->frames);
		entry->spent = (uint32_t)batch->frames.size - entry->offset;
	}
	entry->length = (uint32_t)batch->frames.size - entry->offset;
	entry->checksum =
		toc_checksum((struct span){ batch->frames.data + entry->offset, entry->length });
}

struct error *batch_encode(void *arg)
{
	struct batch *batch = arg;
	identify(batch);
	/* A delta saves at most what its anchor takes. */
	batch->anchors.is_thrifty = !store_traits(batch->dataset->store)->local;
	TRY(fetch_run(&batch->anchors, batch->dataset));
	buffer_reserve(&batch->frames, batch->bytes.size);

	const char *data = batch->bytes.data;
	for (size_t i = 0, fetched = 0; i < batch->count; data += batch->items[i++].entry.size) {
		struct batch_item *item = &batch->items[i];
		if (item->is_new)
			encode(batch, item, (struct span){ data, item->entry.size },
			       item->anchor == NO_CHUNK ? NULL : &batch->anchors.items[fetched++]);
	}
	return NULL;
}

void batch_clear(struct batch *batch)
{
	batch->count = batch->in_tensors = 0;
	buffer_clear(&batch->bytes);
	buffer_clear(&batch->frames);
	fetch_clear(&batch->anchors);
}

void batch_release(struct batch *batch)
{
	free(batch->items);
	buffer_release(&batch->bytes);
	buffer_release(&batch->frames);
	fetch_release(&batch->anchors);
	buffer_release(&batch->anchor_bytes);
	codec_release(&batch->codec);
}

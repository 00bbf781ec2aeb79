/*
 * Turning content into chunks in packs, in one pass. The caller's thread reads and cuts. Other
 * threads meanwhile hash and compress the earlier batches of chunks, and send the full packs.
 */
#include "core/layout/packed/packed.h"

#include "base/compress.h"
#include "base/report.h"
#include "base/ring.h"
#include "core/content/serialize.h"
#include "core/layout/layout.h"
#include "core/layout/packed/cutter.h"
#include "core/layout/packed/extent.h"
#include "core/layout/packed/row.h"
#include "core/layout/packed/survey.h"
#include "core/layout/paging.h"

/*
 * Guesses which of the base's chunks a new chunk is an edit of. Edits change a chunk's bytes, but
 * seldom its cuts. So the guess is the chunk with the same landmark, or else the next in order.
 */
struct matcher {
	const struct survey *survey;
	uint64_t *landmarks; /* for each place in the survey's sequence */
	struct index by_landmark;
	size_t expected; /* the next place in that sequence, or its end */
	unsigned misses;
};

/* After so many unknown landmarks in a row, the data is new and not worth another guess. */
#define MOST_MISSES 2

static bool find_landmark(const struct matcher *matcher, uint64_t landmark, size_t *out)
{
	uint64_t hash = index_hash(&landmark, sizeof(landmark));
	const uint32_t *place;
	for (size_t tried = 0; (place = index_next(&matcher->by_landmark, hash, &tried));) {
		if (matcher->landmarks[*place] == landmark) {
			*out = *place;
			return true;
		}
	}
	return false;
}

static void matcher_start(struct matcher *matcher, const struct survey *survey,
			  const struct stock *stock)
{
	const struct chunk_numbers *sequence = &survey->sequence;
	*matcher = (struct matcher){ survey, memory_zeroed(sequence->count, sizeof(uint64_t)) };
	for (size_t i = 0; i < sequence->count; i++) {
		uint64_t landmark = matcher->landmarks[i] =
			stock->items[sequence->items[i]].entry.landmark;
		if (landmark != NO_LANDMARK && !find_landmark(matcher, landmark, &(size_t){ 0 }))
			index_add(&matcher->by_landmark, index_hash(&landmark, sizeof(landmark)),
				  (uint32_t)i);
	}
}

static void matcher_begin_file(struct matcher *matcher, const char *path)
{
	const struct survey *survey = matcher->survey;
	struct surveyed_file old = survey_find(survey, path, &(const struct file *){ NULL });
	matcher->expected = old.count ? old.first : survey->sequence.count;
	matcher->misses = 0;
}

/* Returns the base's chunk that the file's next chunk is likely to be an edit of, or NO_CHUNK. */
static uint32_t matcher_next(struct matcher *matcher, uint64_t landmark)
{
	const struct chunk_numbers *sequence = &matcher->survey->sequence;
	size_t place = matcher->expected;
	bool expects_one = place < sequence->count;
	if ((expects_one && matcher->landmarks[place] == landmark) ||
	    find_landmark(matcher, landmark, &place)) {
		matcher->expected = place + 1;
		matcher->misses = 0;
		return sequence->items[place];
	}
	/* A new cut may have split the expected chunk, so it stays expected for a while. */
	return expects_one && matcher->misses++ < MOST_MISSES ? sequence->items[place] : NO_CHUNK;
}

struct batch_item {
	/* Set by the thread that cuts, as are the entry's size and landmark. */
	uint32_t likely; /* the base's chunk that it may be, or be an edit of; or NO_CHUNK */
	uint8_t withheld;

	/* Set by batch_encode(). */
	uint32_t number; /* in the stock */
	bool is_new;	 /* a new chunk has a frame, at the entry's offset in `frames` */
	struct toc_entry entry;
	uint32_t anchor;
};

/* A few MiB of chunks. One thread turns each new chunk into a frame, whole or as a delta. */
struct batch {
	struct stock *stock;
	const struct dataset *dataset;
	struct batch_item *items;
	size_t count, capacity;
	struct buffer bytes; /* of the items, one after the other */
	struct buffer frames;

	struct fetch anchors;
	struct buffer anchor_bytes;
	struct compressor *compressor;
	struct decompressor *decompressor;
};

/* zstd's default. It passes quickly over data that does not compress. */
#define LEVEL 3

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
	/* Every load would have to fetch the anchor, so the anchor must not dwarf the chunk. */
	bool in_proportion = anchor.entry.length <= 4 * (size_t)item->entry.size + KIB;
	return anchor.usable && anchor.withheld == item->withheld && in_proportion ? number
										   : NO_CHUNK;
}

static void identify(struct batch *batch)
{
	const char *data = batch->bytes.data;
	for (size_t i = 0; i < batch->count; data += batch->items[i++].entry.size) {
		struct batch_item *item = &batch->items[i];
		item->entry.digest = sha256_of(data, item->entry.size);
		item->is_new = stock_claim(batch->stock, item->entry.digest, item->withheld,
					   item->likely, &item->number);
		item->anchor = item->is_new ? choose_anchor(batch, item) : NO_CHUNK;
		if (item->anchor == NO_CHUNK)
			continue;
		struct extent anchor = stock_extent(batch->stock, item->anchor);
		fetch_add(&batch->anchors, &anchor.frames);
	}
}

/* Adds a frame, and returns its length. */
static size_t compress(struct batch *batch, struct span data, struct span prefix)
{
	size_t start = batch->frames.size;
	compress_frame(batch->compressor, data, prefix, LEVEL, &batch->frames);
	return batch->frames.size - start;
}

/* Is the delta at most half the chunk's whole frame? The anchor's ratio often settles that. */
static bool is_under_half(struct batch *batch, struct span data, size_t delta,
			  const struct toc_entry *anchor)
{
	if (2 * (uint64_t)delta * anchor->size <= (uint64_t)anchor->length * data.size)
		return true;
	size_t whole = compress(batch, data, (struct span){ 0 });
	buffer_truncate(&batch->frames, batch->frames.size - whole);
	return 2 * delta <= whole;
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
	struct buffer *prefix = &batch->anchor_bytes;
	if (fetched->problem || toc_checksum(fetched->bytes) != anchor.checksum ||
	    !decompress_frame(batch->decompressor, fetched->bytes, MAX_EXTENT_SIZE, prefix))
		return false;

	size_t delta = compress(batch, data, buffer_span(prefix));
	uint64_t versions = (uint64_t)last.age + 1, spent = (uint64_t)last.spent + delta;
	item->entry.age = (uint32_t)versions;
	item->entry.spent = (uint32_t)spent;
	return delta * versions <= last.spent && spent <= UINT32_MAX &&
	       is_under_half(batch, data, delta, &anchor);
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
		entry->spent = (uint32_t)compress(batch, data, (struct span){ 0 });
	}
	entry->length = (uint32_t)batch->frames.size - entry->offset;
	entry->checksum =
		toc_checksum((struct span){ batch->frames.data + entry->offset, entry->length });
}

static struct error *batch_encode(void *arg)
{
	struct batch *batch = arg;
	identify(batch);
	TRY(fetch_run(&batch->anchors, batch->dataset));
	if (!batch->compressor) {
		batch->compressor = compressor_new();
		batch->decompressor = decompressor_new();
	}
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

static void batch_release(struct batch *batch)
{
	free(batch->items);
	buffer_release(&batch->bytes);
	buffer_release(&batch->frames);
	fetch_release(&batch->anchors);
	buffer_release(&batch->anchor_bytes);
	compressor_drop(&batch->compressor);
	decompressor_drop(&batch->decompressor);
}

#define MOST_PACKS_SENT 8

/* The layout's writer. One thread fills packs with frames, while other threads send full packs. */
struct packs {
	struct layout_writer writer;
	struct deposit deposit;
	struct stock stock;
	struct survey survey;

	/* Anchors outlive deltas, and private files need private packs: so a pack for each kind. */
	struct open_pack {
		uint32_t number;
		unsigned withheld;
		char *name;
		struct buffer bytes;
		struct toc toc;
	} open[10];

	struct sent_pack {
		struct packs *packs;
		char *name;
		unsigned withheld;
		struct buffer bytes;
	} slots[MOST_PACKS_SENT];
	struct ring ring;
};

/* A write to disk returns as soon as the bytes are copied, so more threads would not help. */
#define SENT_ON_DISK 2

static struct error *send_pack(void *arg)
{
	const struct sent_pack *pack = arg;
	const struct layout_target *to = &pack->packs->writer.to;
	TRY(to->may_write(to->arg));
	return deposit_put(&pack->packs->deposit, pack->name, buffer_span(&pack->bytes),
			   pack->withheld, true);
}

/* Starts sending a pack. The next open pack takes over the memory of a pack that has been sent. */
static struct error *seal(struct packs *packs, struct open_pack *pack)
{
	if (ring_busy(&packs->ring) == packs->ring.width)
		TRY(ring_land(&packs->ring));
	struct sent_pack *slot = ring_next(&packs->ring);
	toc_encode(&pack->toc, pack->name, &pack->bytes);
	struct buffer spare = slot->bytes;
	free(slot->name);
	*slot = (struct sent_pack){ packs, TAKE(pack->name), pack->withheld, pack->bytes };
	ring_start(&packs->ring, send_pack);

	pack->bytes = spare;
	pack->toc.count = 0;
	buffer_clear(&pack->bytes);
	return NULL;
}

static struct open_pack *pack_for(struct packs *packs, const struct batch_item *item)
{
	bool is_delta = item->anchor != NO_CHUNK;
	if (item->withheld == WITHHELD_UNLESS_CHOSEN)
		return &packs->open[8 + is_delta];
	return &packs->open[(item->withheld & 070 ? 4 : 0) + (item->withheld & 007 ? 2 : 0) +
			    is_delta];
}

/* Notes in the stock where the item's frame has gone. */
static struct error *packs_add(struct packs *packs, const struct batch *batch,
			       const struct batch_item *item)
{
	struct open_pack *pack = pack_for(packs, item);
	struct toc_entry entry = item->entry;
	if (pack->name && pack->bytes.size + entry.length + toc_size(pack->toc.count + 1) +
					  toc_label_size(pack->name) >
				  MAX_PACK_SIZE)
		TRY(seal(packs, pack));
	if (!pack->name) {
		pack->name = deposit_new_name(&packs->deposit, "", PACK_SUFFIX);
		pack->number = stock_add_pack(&packs->stock, pack->name);
		pack->withheld = item->withheld;
		buffer_reserve(&pack->bytes, MAX_PACK_SIZE);
	}
	entry.offset = (uint32_t)pack->bytes.size;
	buffer_add(&pack->bytes, batch->frames.data + item->entry.offset, entry.length);
	ARRAY_PUSH(&pack->toc, entry);
	stock_place(&packs->stock, item->number, &entry, pack->number, item->anchor);
	return NULL;
}

#define BATCH_SIZE (2 * MIB)
#define BATCH_ITEMS 2048
/* With more batches, the one thread that reads and cuts could not keep up. */
#define MOST_BATCHES RING_WIDEST

struct packer {
	struct framing framing;
	struct sink sink;
	struct packs *packs;
	struct placings *placings;
	struct cutter cutter;
	struct matcher matcher;

	const struct file *file; /* the file that is being read */
	size_t file_start;	 /* its first place in the sequence */
	size_t chunks_cut;
	uint32_t chunk_size;	       /* so far */
	struct chunk_numbers sequence; /* the chunks of the batches that are done, in order */

	struct batch batches[MOST_BATCHES];
	struct ring ring;
};

static void packer_release(struct packer *packer)
{
	error_free(ring_drain(&packer->ring));
	for (size_t i = 0; i < packer->ring.width; i++)
		batch_release(&packer->batches[i]);
	free(packer->matcher.landmarks);
	index_release(&packer->matcher.by_landmark);
	free(packer->sequence.items);
}

static struct batch *filling(struct packer *packer)
{
	return ring_next(&packer->ring);
}

/* Batches go into packs in order, so that the chunks of a file are neighbours there. */
static struct error *land_oldest(struct packer *packer)
{
	struct batch *batch = ring_oldest(&packer->ring);
	TRY(ring_land(&packer->ring));
	for (size_t i = 0; i < batch->count; i++) {
		ARRAY_PUSH(&packer->sequence, batch->items[i].number);
		if (batch->items[i].is_new)
			TRY(packs_add(packer->packs, batch, &batch->items[i]));
	}
	batch->count = 0;
	buffer_clear(&batch->bytes);
	buffer_clear(&batch->frames);
	fetch_clear(&batch->anchors);
	return NULL;
}

static struct error *start_batch(struct packer *packer)
{
	struct batch *batch = filling(packer);
	batch->stock = &packer->packs->stock;
	batch->dataset = packer->packs->deposit.dataset;
	ring_start(&packer->ring, batch_encode);
	return ring_busy(&packer->ring) == packer->ring.width ? land_oldest(packer) : NULL;
}

static struct error *end_chunk(struct packer *packer, uint64_t landmark)
{
	struct batch *batch = filling(packer);
	struct batch_item item = { matcher_next(&packer->matcher, landmark), packer->file->withheld,
				   .entry = { .landmark = landmark, .size = packer->chunk_size } };
	ARRAY_PUSH(batch, item);
	packer->chunks_cut++;
	packer->chunk_size = 0;
	return batch->bytes.size >= BATCH_SIZE || batch->count == BATCH_ITEMS ? start_batch(packer)
									      : NULL;
}

static struct error *take_bytes(struct sink *sink, struct span bytes)
{
	struct packer *packer = CONTAINER_OF(sink, struct packer, sink);
	while (bytes.size) {
		uint64_t landmark;
		size_t size = cutter_scan(&packer->cutter, bytes, &landmark);
		struct buffer *batched = &filling(packer)->bytes;
		if (!batched->size)
			buffer_reserve(batched, BATCH_SIZE + LARGEST_CHUNK);
		buffer_add(batched, bytes.data, size);
		packer->chunk_size += (uint32_t)size;
		bytes = (struct span){ (const char *)bytes.data + size, bytes.size - size };
		if (landmark != NO_LANDMARK)
			TRY(end_chunk(packer, landmark));
	}
	return NULL;
}

static struct error *end_file(struct sink *sink)
{
	struct packer *packer = CONTAINER_OF(sink, struct packer, sink);
	cutter_end_file(&packer->cutter);
	if (packer->chunk_size)
		TRY(end_chunk(packer, NO_LANDMARK));
	SCOPED(str_drop)
	char *places = str_format("%zu %zu", packer->file_start, packer->chunks_cut);
	placings_set(packer->placings, packer->file, NULL,
		     packer->file->size ? (struct address){ places, ADDRESS_CHUNKS }
					: (struct address){ 0 });
	return NULL;
}

static struct error *begin_file(struct framing *framing, const struct file *file, struct sink **out)
{
	struct packer *packer = (struct packer *)framing;
	packer->file = file;
	packer->file_start = packer->chunks_cut;
	matcher_begin_file(&packer->matcher, file->path);
	*out = &packer->sink;
	return NULL;
}

/* A file with the same chunks as in a base keeps its address, and so its lists and its page. */
static struct error *place_file(struct packer *packer, const struct file *file, const char *places)
{
	char *rest;
	size_t start = strtoull(places, &rest, 10), end = strtoull(rest, NULL, 10);
	struct chunk_numbers chunks = { packer->sequence.items + start, end - start };

	const struct survey *survey = &packer->packs->survey;
	const struct file *old;
	struct surveyed_file known = survey_find(survey, file->path, &old);
	SCOPED(buffer_release) struct buffer row = { 0 };
	if (!known.usable || known.count != chunks.count ||
	    memcmp(survey->sequence.items + known.first, chunks.items,
		   chunks.count * sizeof(uint32_t)) != 0)
		TRY(row_write(&packer->packs->deposit, &packer->packs->stock, &chunks,
			      file->withheld, &row));
	placings_set(packer->placings, file, NULL,
		     row.size ? (struct address){ row.data, ADDRESS_EXTENTS } : old->at);
	return NULL;
}

static struct error *name_again(void *arg, const struct file *file, struct choice choice,
				bool *done)
{
	const struct packer *packer = arg;
	struct surveyed_file known = survey_of(&packer->packs->survey, choice.base, choice.twin);
	*done = known.usable && !known.in_doubt;
	if (*done) {
		placings_set(packer->placings, file, NULL, choice.twin->at);
		report_progress(file->size);
	}
	return NULL;
}

/* Stores the chunks that the stock lacks, and places each file of the plan. */
static struct error *pack_files(struct packs *packs, const struct plan *plan, struct placings *out)
{
	SCOPED(packer_release)
	struct packer packer = { { begin_file }, { take_bytes, end_file }, packs, out };
	bool reads_network =
		packs->survey.sequence.count && !store_traits(packs->deposit.store)->local;
	packer.ring = RING_OVER(packer.batches, pool_busy_width(MOST_BATCHES, reads_network));
	cutter_start(&packer.cutter);
	matcher_start(&packer.matcher, &packs->survey, &packs->stock);

	struct content *content = plan->content;
	SCOPED(subset_release) struct subset left = { 0 };
	TRY(plan_carry_out(plan, name_again, &packer, out, &left));
	TRY(serialize(content, &left, &packer.framing));
	if (filling(&packer)->count)
		TRY(start_batch(&packer));
	while (ring_busy(&packer.ring))
		TRY(land_oldest(&packer));

	EACH_FILE (file, content->files) {
		struct address at = filelist_placed(content->files, out->items, file).at;
		if (at.kind == ADDRESS_CHUNKS)
			TRY(place_file(&packer, file, at.text));
	}
	return NULL;
}

struct layout_writer *packed_begin(const struct layout_target *to)
{
	unsigned most = store_traits(to->dataset->store)->local ? SENT_ON_DISK : MOST_PACKS_SENT;
	struct packs *packs = NEW(struct packs);
	*packs = (struct packs){ { *to }, .stock = STOCK_EMPTY };
	packs->ring = RING_OVER(packs->slots, pool_busy_width(most, true));
	deposit_start(&packs->deposit, to->dataset, to->token);
	return &packs->writer;
}

struct error *packed_put(struct layout_writer *writer, const struct plan *plan,
			 struct placings *out)
{
	struct packs *packs = (struct packs *)writer;
	if (!plan->keeps)
		TRY(survey_bases(plan, &packs->stock, &packs->survey));
	else if (plan->keeps->is_shared)
		TRY(version_find_checked(writer->to.dataset, plan->content->version,
					 &writer->checked));
	return pack_files(packs, plan, out);
}

struct error *packed_finish(struct layout_writer *writer, struct record *manifest)
{
	struct packs *packs = (struct packs *)writer;
	for (size_t i = 0; i < COUNT_OF(packs->open); i++)
		if (packs->open[i].name)
			TRY(seal(packs, &packs->open[i]));
	TRY(paging_write(&writer->to, &packs->deposit, manifest));
	TRY(ring_drain(&packs->ring));
	return marker_write(&writer->to, &packs->deposit);
}

void packed_end(struct layout_writer *writer, bool discard)
{
	struct packs *packs = (struct packs *)writer;
	error_free(ring_drain(&packs->ring));
	for (size_t i = 0; i < packs->ring.width; i++) {
		free(packs->slots[i].name);
		buffer_release(&packs->slots[i].bytes);
	}
	for (size_t i = 0; i < COUNT_OF(packs->open); i++) {
		free(packs->open[i].name);
		buffer_release(&packs->open[i].bytes);
		toc_release(&packs->open[i].toc);
	}
	deposit_end(&packs->deposit, discard);
	survey_release(&packs->survey);
	stock_release(&packs->stock);
	free(packs);
}

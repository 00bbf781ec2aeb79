#include "core/layout/packed/packer.h"

#include "core/content/serialize.h"
#include "core/layout/packed/batch.h"
#include "core/layout/packed/opaque.h"
#include "core/layout/packed/resumed.h"

#define BATCH_SIZE (2 * MIB)
#define BATCH_ITEMS 2048
/* With more batches, the one thread that reads and cuts could not keep up. */
#define MOST_BATCHES RING_WIDEST

struct packer {
	struct framing framing;
	struct sink sink;
	struct packs *packs;
	const struct survey *survey;
	struct placings *placings;
	struct cutter cutter;
	struct matcher matcher;

	const struct file *file; /* the file that is being read */
	size_t file_start;	 /* its first place in the sequence */
	size_t chunks_cut;
	enum compression compression;  /* of that file */
	uint32_t first_own;	       /* the first chunk in the stock that this pass has added */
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
	matcher_release(&packer->matcher);
	free(packer->sequence.items);
}

static struct batch *filling(struct packer *packer)
{
	return ring_next(&packer->ring);
}

/* Notes in the stock where the item's frame has gone. */
static struct error *store_frame(struct packs *packs, const struct batch *batch,
				 const struct batch_item *item)
{
	struct frame frame = { item->entry, batch->frames.data + item->entry.offset,
			       item->withheld };
	if (item->anchor != NO_CHUNK)
		frame.anchor = stock_get(packs->stock, item->anchor).entry.digest;
	struct range range;
	uint32_t pack;
	TRY(packs_add(packs, &frame, &range, &pack));
	frame.entry.offset = range.offset;
	stock_place(packs->stock, item->number, &frame.entry, pack, item->anchor);
	return NULL;
}

/* Batches go into packs in order, so that the chunks of a file are neighbours there. */
static struct error *land_oldest(struct packer *packer)
{
	struct batch *batch = ring_oldest(&packer->ring);
	TRY(ring_land(&packer->ring));
	for (size_t i = 0; i < batch->count; i++) {
		ARRAY_PUSH(&packer->sequence, batch->items[i].number);
		packer->packs->read += batch->items[i].entry.size;
		if (batch->items[i].is_new)
			TRY(store_frame(packer->packs, batch, &batch->items[i]));
		else
			resumed_note_use(packer->packs, batch->items[i].number);
	}
	batch_clear(batch);
	return NULL;
}

static struct error *start_batch(struct packer *packer)
{
	struct batch *batch = filling(packer);
	batch->stock = packer->packs->stock;
	batch->dataset = packer->packs->deposit->dataset;
	batch->cutter = &packer->cutter;
	batch->matcher = &packer->matcher;
	ring_start(&packer->ring, batch_encode);
	return ring_busy(&packer->ring) == packer->ring.width ? land_oldest(packer) : NULL;
}

static struct error *end_chunk(struct packer *packer, uint64_t landmark)
{
	struct batch *batch = filling(packer);
	bool is_whole_file = landmark == NO_LANDMARK && packer->chunks_cut == packer->file_start;
	struct batch_item item = { matcher_next(&packer->matcher, landmark), packer->file->withheld,
				   is_whole_file ? packer->file->path : NULL,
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
	if (!packer->chunk_size && packer->chunks_cut == packer->file_start)
		packer->compression = opaque_sniff(bytes);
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
	char *places = str_format("%zu %zu %d", packer->file_start, packer->chunks_cut,
				  packer->compression);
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

static void judge_compressed(const struct packer *packer, const struct file *file,
			     const struct chunk_numbers *chunks, enum compression compression)
{
	struct layout_writer *writer = packer->packs->writer;
	struct outlay outlay = { 0 };
	for (size_t i = 0; i < chunks->count; i++) {
		struct toc_entry entry = stock_get(packer->packs->stock, chunks->items[i]).entry;
		if (chunks->items[i] >= packer->first_own && !entry.age)
			outlay = (struct outlay){ outlay.whole + entry.size,
						  outlay.stored + entry.length };
	}
	if (!writer->wasteful && opaque_is_wasteful(bases_first_shared(writer->to.bases),
						    packer->placings->files, file, outlay)) {
		writer->wasteful = file->path;
		writer->compression = compression;
	}
}

/* A file with the same chunks as in a base keeps its address, and so its lists and its page. */
static void place_file(struct packer *packer, const struct file *file, const char *places)
{
	char *rest;
	size_t start = strtoull(places, &rest, 10), end = strtoull(rest, &rest, 10);
	struct chunk_numbers chunks = { packer->sequence.items + start, end - start };

	enum compression compression = (enum compression)strtoul(rest, NULL, 10);
	if (compression)
		judge_compressed(packer, file, &chunks, compression);

	const struct survey *survey = packer->survey;
	const struct file *old;
	struct surveyed_file known = survey_find(survey, file->path, &old);
	if (known.usable && known.is_known && known.count == chunks.count &&
	    !memcmp(survey->sequence.items + known.first, chunks.items,
		    chunks.count * sizeof(uint32_t))) {
		placings_set(packer->placings, file, NULL, old->at);
		return;
	}
	SCOPED(row_release) struct row row = { 0 };
	for (size_t i = 0; i < chunks.count; i++) {
		struct extent extent = stock_extent(packer->packs->stock, chunks.items[i]);
		row_add(&row, &extent);
	}
	placings_set(packer->placings, file, NULL,
		     (struct address){ row_text(&row), ADDRESS_EXTENTS });
}

struct error *packer_run(struct packs *packs, const struct survey *survey, struct content *content,
			 const struct subset *subset, struct placings *out)
{
	SCOPED(packer_release)
	struct packer packer = { { begin_file }, { take_bytes, end_file }, packs, survey, out };
	bool reads_network = survey->sequence.count && !store_traits(packs->deposit->store)->local;
	packer.ring = RING_OVER(packer.batches, pool_busy_width(MOST_BATCHES, reads_network));
	packer.first_own = (uint32_t)packs->stock->count;
	cutter_start(&packer.cutter);
	matcher_start(&packer.matcher, survey, packs->stock, content);
	EACH_FILE (file, content->files)
		packs->to_read += content->listed && content_wants(subset, file) ? file->size : 0;

	TRY(serialize(content, subset, &packer.framing));
	if (filling(&packer)->count)
		TRY(start_batch(&packer));
	while (ring_busy(&packer.ring))
		TRY(land_oldest(&packer));

	EACH_FILE (file, content->files) {
		struct address at = filelist_placed(content->files, out->items, file).at;
		if (at.kind == ADDRESS_CHUNKS)
			place_file(&packer, file, at.text);
	}
	return NULL;
}

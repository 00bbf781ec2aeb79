#include "core/layout/packed/packer.h"

#include "core/content/serialize.h"
#include "core/layout/packed/cutter.h"
#include "core/layout/packed/matcher.h"
#include "core/layout/packed/row.h"

#define BATCH_SIZE (2 * MIB)
#define BATCH_ITEMS 2048
/* With more, the one thread that reads and cuts could not keep up. */
#define MOST_BATCHES RING_WIDEST

struct packer {
	struct framing framing;
	struct sink sink;
	struct packs *packs;
	const struct survey *survey;
	struct placings *placings;
	struct cutter cutter;
	struct matcher matcher;

	const struct file *file; /* that is being read */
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
	matcher_release(&packer->matcher);
	free(packer->sequence.items);
}

static struct batch *filling(struct packer *packer)
{
	return ring_next(&packer->ring);
}

/* In order, so that the chunks of a file are neighbours in their pack. */
static struct error *land_oldest(struct packer *packer)
{
	struct batch *batch = ring_oldest(&packer->ring);
	TRY(ring_land(&packer->ring));
	for (size_t i = 0; i < batch->count; i++) {
		ARRAY_PUSH(&packer->sequence, batch->items[i].number);
		if (batch->items[i].is_new)
			TRY(packs_add(packer->packs, batch, &batch->items[i]));
	}
	batch_clear(batch);
	return NULL;
}

static struct error *start_batch(struct packer *packer)
{
	struct batch *batch = filling(packer);
	batch->stock = packer->packs->stock;
	batch->dataset = packer->packs->deposit->dataset;
	ring_start(&packer->ring, batch_encode);
	return ring_busy(&packer->ring) == packer->ring.width ? land_oldest(packer) : NULL;
}

static struct error *end_chunk(struct packer *packer, uint64_t mark)
{
	struct batch *batch = filling(packer);
	struct batch_item item = { matcher_next(&packer->matcher, mark), packer->file->withheld,
				   .entry = { .mark = mark, .size = packer->chunk_size } };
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
		uint64_t mark;
		size_t size = cutter_scan(&packer->cutter, bytes, &mark);
		struct buffer *batched = &filling(packer)->bytes;
		if (!batched->size)
			buffer_reserve(batched, BATCH_SIZE + LARGEST_CHUNK);
		buffer_add(batched, bytes.data, size);
		packer->chunk_size += (uint32_t)size;
		bytes = (struct span){ (const char *)bytes.data + size, bytes.size - size };
		if (mark != NO_MARK)
			TRY(end_chunk(packer, mark));
	}
	return NULL;
}

static struct error *end_file(struct sink *sink)
{
	struct packer *packer = CONTAINER_OF(sink, struct packer, sink);
	cutter_end_file(&packer->cutter);
	if (packer->chunk_size)
		TRY(end_chunk(packer, NO_MARK));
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

	const struct file *old;
	struct surveyed_file known = survey_find(packer->survey, file->path, &old);
	SCOPED(buffer_release) struct buffer row = { 0 };
	if (!known.usable || known.count != chunks.count ||
	    memcmp(packer->survey->sequence.items + known.first, chunks.items,
		   chunks.count * sizeof(uint32_t)) != 0)
		TRY(row_write(packer->packs->deposit, packer->packs->stock, &chunks, file->withheld,
			      &row));
	placings_set(packer->placings, file, NULL,
		     row.size ? (struct address){ row.data, ADDRESS_EXTENTS } : old->at);
	return NULL;
}

struct error *packer_run(struct packs *packs, const struct survey *survey, struct content *content,
			 const struct subset *subset, struct placings *out)
{
	SCOPED(packer_release)
	struct packer packer = { { begin_file }, { take_bytes, end_file }, packs, survey, out };
	bool reads_network = survey->sequence.count && !store_traits(packs->deposit->store)->local;
	packer.ring = RING_OVER(packer.batches, pool_busy_width(MOST_BATCHES, reads_network));
	cutter_start(&packer.cutter);
	matcher_start(&packer.matcher, survey, packs->stock);

	TRY(serialize(content, subset, &packer.framing));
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

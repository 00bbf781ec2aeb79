#include "core/layout/packed/packer.h"

#include "base/report.h"
#include "core/content/serialize.h"
#include "core/layout/packed/batch.h"
#include "core/layout/packed/opaque.h"
#include "core/layout/packed/resumed.h"
#include "core/layout/packed/trail.h"

#define BATCH_SIZE (2 * MIB)
#define SMALLEST_BATCH (128 * KIB)
/* A stream may end at any time, so only this part of what it has brought may be in batches. */
#define PART_IN_BATCHES 16
#define BATCH_ITEMS 2048
/* With more batches, the one thread that reads and cuts could not keep up. */
#define MOST_BATCHES RING_WIDEST

struct packer {
	struct framing framing;
	struct sink sink;
	struct packs *packs;
	const struct survey *survey;
	struct placings *placings;
	struct content *content;
	struct slicer slicer;
	struct matcher matcher;
	struct trail trail;
	struct subset left; /* the files that have yet to be read from their start */

	const struct file *file; /* the file that is being read */
	size_t file_start;	 /* its first place in the sequence */
	size_t chunks_cut;
	enum compression compression;  /* of that file */
	uint32_t first_own;	       /* the first chunk in the stock that this pass has added */
	uint32_t chunk_size;	       /* so far */
	struct chunk_numbers sequence; /* the chunks of the batches that are done, in order */

	struct batch batches[MOST_BATCHES];
	struct ring ring;
	bool starts_small; /* its batches grow with what has been read */
};

static void packer_release(struct packer *packer)
{
	error_free(ring_drain(&packer->ring));
	for (size_t i = 0; i < packer->ring.width; i++)
		batch_release(&packer->batches[i]);
	slicer_release(&packer->slicer);
	matcher_release(&packer->matcher);
	trail_release(&packer->trail);
	subset_release(&packer->left);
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
	return trail_note(&packer->trail, &packer->sequence);
}

static struct error *start_batch(struct packer *packer)
{
	struct batch *batch = filling(packer);
	batch->stock = packer->packs->stock;
	batch->dataset = packer->packs->deposit->dataset;
	batch->cutter = &packer->slicer.cutter;
	batch->matcher = &packer->matcher;
	ring_start(&packer->ring, batch_encode);
	/* If a download is cut off, the batches that are under way have to be fetched again. */
	struct logbook *logbook = packer->trail.logbook;
	uint64_t most = logbook ? logbook_most_at_risk(logbook) / 2 / BATCH_SIZE : UINT64_MAX;
	while (ring_busy(&packer->ring) > LESSER(GREATER(most, 1), packer->ring.width - 1) ||
	       ring_can_land(&packer->ring))
		TRY(land_oldest(packer));
	return NULL;
}

static bool is_full(const struct packer *packer, const struct batch *batch)
{
	uint64_t share = packer->packs->read / PART_IN_BATCHES / packer->ring.width;
	/* A tensor's bytes count twice, since its anchors and planes take memory too. */
	return batch->bytes.size + batch->in_tensors >= BATCH_SIZE || batch->count == BATCH_ITEMS ||
	       (packer->starts_small && batch->bytes.size >= GREATER(share, SMALLEST_BATCH));
}

static struct error *end_chunk(struct packer *packer, struct cut cut)
{
	uint64_t landmark = cut.landmark;
	struct batch *batch = filling(packer);
	bool is_whole_file = landmark == NO_LANDMARK && packer->chunks_cut == packer->file_start;
	struct batch_item item = { matcher_next(&packer->matcher, landmark), packer->file->withheld,
				   is_whole_file ? packer->file->path : NULL, cut,
				   .entry = { .landmark = landmark, .size = packer->chunk_size } };
	ARRAY_PUSH(batch, item);
	if (item.likely != NO_CHUNK && landmark_is_of_tensor(landmark))
		batch->in_tensors += packer->chunk_size;
	packer->chunks_cut++;
	packer->chunk_size = 0;
	trail_end_chunk(&packer->trail, packer->chunks_cut, packer->slicer.finder.origin);
	return is_full(packer, batch) ? start_batch(packer) : NULL;
}

static struct error *take_bytes(struct sink *sink, struct span bytes)
{
	struct packer *packer = CONTAINER_OF(sink, struct packer, sink);
	if (!packer->chunk_size && packer->chunks_cut == packer->file_start)
		packer->compression = opaque_sniff(bytes);
	while (bytes.size) {
		struct cut cut;
		size_t size = slicer_scan(&packer->slicer, bytes, &cut);
		struct buffer *batched = &filling(packer)->bytes;
		if (!batched->size)
			buffer_reserve(batched, BATCH_SIZE + LARGEST_CHUNK);
		buffer_add(batched, bytes.data, size);
		trail_add_bytes(&packer->trail, (struct span){ bytes.data, size });
		packer->chunk_size += (uint32_t)size;
		bytes = (struct span){ (const char *)bytes.data + size, bytes.size - size };
		if (cut.is_made)
			TRY(end_chunk(packer, cut));
	}
	return NULL;
}

static struct error *stop_cutting(struct packer *packer)
{
	struct cut cut = slicer_end_file(&packer->slicer);
	return cut.is_made ? end_chunk(packer, cut) : NULL;
}

static void note_places(struct packer *packer)
{
	SCOPED(str_drop)
	char *places = str_format("%zu %zu %d", packer->file_start, packer->chunks_cut,
				  packer->compression);
	placings_set(packer->placings, packer->file, NULL,
		     packer->file->size ? (struct address){ places, ADDRESS_CHUNKS }
					: (struct address){ 0 });
}

static struct error *end_file(struct sink *sink)
{
	struct packer *packer = CONTAINER_OF(sink, struct packer, sink);
	TRY(stop_cutting(packer));
	trail_end_file(&packer->trail, packer->chunks_cut);
	note_places(packer);
	return NULL;
}

static struct error *begin_file(struct framing *framing, const struct file *file, struct sink **out)
{
	struct packer *packer = (struct packer *)framing;
	packer->file = file;
	packer->file_start = packer->chunks_cut;
	slicer_begin_file(&packer->slicer, packer->content->listed ? file->size : SIZE_UNKNOWN);
	matcher_begin_file(&packer->matcher, file->path);
	trail_begin_file(&packer->trail, file, &(struct trail_start){ 0 }, packer->chunks_cut);
	*out = &packer->sink;
	return NULL;
}

static struct error *land_all(struct packer *packer)
{
	if (filling(packer)->count)
		TRY(start_batch(packer));
	while (ring_busy(&packer->ring))
		TRY(land_oldest(packer));
	return NULL;
}

/* Begins a file with the chunks that an earlier run has cut it into. No batch may be under way. */
static void begin_with(struct packer *packer, const struct file *file,
		       const struct trail_start *start)
{
	packer->file = file;
	packer->file_start = packer->chunks_cut;
	packer->compression = COMPRESSION_NONE;
	for (size_t i = 0; i < start->chunks.count; i++) {
		ARRAY_PUSH(&packer->sequence, start->chunks.items[i]);
		resumed_note_use(packer->packs, start->chunks.items[i]);
	}
	packer->chunks_cut += start->chunks.count;
	packer->packs->to_read -= start->size;
	report_progress(start->size);
	subset_set(&packer->left, file, false);
}

/* Reads just the headers that tell where the tensors lie in the rest of a file. */
static struct error *find_tensors(struct finder *finder, struct content *content,
				  const struct file *file, const struct trail_start *start)
{
	SCOPED(buffer_release) struct buffer header = { 0 };
	finder_start_at(finder, file->size, LESSER(start->origin, start->size));
	for (size_t wanted; (wanted = finder_skip(finder, start->size));) {
		buffer_clear(&header);
		TRY(content_read_at(content, file, finder->at, wanted, &header));
		finder_pass(finder, buffer_span(&header));
	}
	return NULL;
}

/* If the start turns out not to fit the rest, the file is left to be read whole. */
static struct error *finish_begun(struct content *content, const struct file *file, void *arg)
{
	struct packer *packer = arg;
	SCOPED(trail_start_release) struct trail_start start = trail_follow(&packer->trail, file);
	SCOPED(hasher_drop) struct hasher *hasher = hasher_restore(start.state);
	if (!hasher)
		return NULL;
	TRY(find_tensors(&packer->slicer.finder, content, file, &start));
	begin_with(packer, file, &start);
	matcher_begin_file(&packer->matcher, file->path);
	trail_begin_file(&packer->trail, file, &start, packer->chunks_cut);
	struct error *err = content_read_rest(content, file, &(struct head){ start.size, hasher },
					      &packer->sink);
	bool misfits = error_catch(&err, ERR_CHANGED);
	TRY(err);
	subset_set(&packer->left, file, misfits);
	TRY(misfits ? stop_cutting(packer) : end_file(&packer->sink));
	return land_all(packer);
}

static struct error *follow_trail(struct packer *packer, struct content *content)
{
	SUBSET(begun, content->files);
	EACH_FILE (file, content->files) {
		if (!content_wants(&packer->left, file))
			continue;
		SCOPED(trail_start_release)
		struct trail_start start = trail_follow(&packer->trail, file);
		subset_set(&begun, file, start.state);
		if (start.is_whole) {
			begin_with(packer, file, &start);
			note_places(packer);
		}
	}
	logbook_expect(packer->trail.logbook, content, &packer->left);
	return content_each_apart(content, &begun, 1, finish_begun, packer);
}

static struct error *cut_files(struct packer *packer, struct content *content,
			       const struct subset *subset)
{
	if (packer->trail.logbook) {
		packer->left = subset_none(content->files);
		EACH_FILE (file, content->files)
			subset_set(&packer->left, file, subset_has(subset, file));
		subset = &packer->left;
		TRY(follow_trail(packer, content));
	}
	TRY(serialize(content, subset, &packer->framing));
	return land_all(packer);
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

struct error *packer_run(struct packs *packs, struct logbook *logbook, const struct survey *survey,
			 struct content *content, const struct subset *subset, struct placings *out)
{
	SCOPED(packer_release)
	struct packer packer = { { begin_file }, { take_bytes, end_file }, packs, survey, out,
				 content };
	bool reads_network = survey->sequence.count && !store_traits(packs->deposit->store)->local;
	packer.ring = RING_OVER(packer.batches, pool_busy_width(MOST_BATCHES, reads_network));
	/* Each batch fetches its own anchors, so more batches would take more requests. */
	packer.starts_small = !content->listed && !reads_network;
	packer.first_own = (uint32_t)packs->stock->count;
	slicer_start(&packer.slicer, packs->deposit->dataset, &packer.matcher.guide);
	matcher_start(&packer.matcher, survey, packs->stock, content);
	EACH_FILE (file, content->files)
		packs->to_read += content->listed && content_wants(subset, file) ? file->size : 0;

	TRY(trail_begin(&packer.trail, logbook, content, packs->stock));
	packs->leaves_trail = packer.trail.logbook != NULL;
	TRY(logbook_stop(logbook, cut_files(&packer, content, subset)));

	EACH_FILE (file, content->files) {
		struct address at = filelist_placed(content->files, out->items, file).at;
		if (at.kind == ADDRESS_CHUNKS)
			place_file(&packer, file, at.text);
	}
	return NULL;
}

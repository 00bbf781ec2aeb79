#include "core/layout/packed/slicer.h"

#include "base/numbers/sample.h"

/* Fewer bytes say too little of what they are, and as numbers would gain next to nothing. */
#define SMALLEST_GUESSED KIB

static uint64_t tagged(uint64_t hash)
{
	return (hash & ~(LANDMARK_FIRST | LANDMARK_LAST)) | LANDMARK_OF_TENSOR;
}

uint64_t landmark_of_name(const struct tensor *tensor)
{
	return tagged(tensor->name) | LANDMARK_FIRST;
}

void slicer_start(struct slicer *slicer, const struct dataset *dataset, struct guide *guide)
{
	*slicer = (struct slicer){ .guide = guide };
	cutter_start(&slicer->cutter, dataset);
}

void slicer_release(struct slicer *slicer)
{
	finder_release(&slicer->finder);
}

void slicer_begin_file(struct slicer *slicer, uint64_t size)
{
	slicer_end_file(slicer);
	finder_start(&slicer->finder, size);
}

static void begin_chunk(struct slicer *slicer, const struct tensor *tensor)
{
	uint64_t offset = slicer->finder.at - tensor->start;
	slicer->lead = slicer->guide ? slicer->guide->lead(slicer->guide, tensor, offset)
				     : (struct lead){ TENSOR_STEP };
	slicer->name = offset ? 0 : landmark_of_name(tensor);
	slicer->width = tensor->width;
	slicer->may_be_table = tensor->may_be_table;
}

static struct cut end_chunk(struct slicer *slicer, bool is_last)
{
	uint64_t landmark = slicer->name ? slicer->name : tagged(slicer->hash);
	slicer->size = 0;
	return (struct cut){ true, landmark | (is_last ? LANDMARK_LAST : 0), slicer->width,
			     slicer->may_be_table, .in_tensor = true };
}

/* Shortens the chunk's lead if a known landmark comes by. Zeros are too common to tell a place. */
static size_t seek(struct slicer *slicer, struct span bytes)
{
	const unsigned char *data = bytes.data;
	const uint64_t *gears = slicer->cutter.gears;
	for (size_t at = 0; at < bytes.size;) {
		slicer->hash = (slicer->hash << 1) + gears[data[at++]];
		size_t size = slicer->size + at;
		if (size & (GREATER(slicer->width, 1U) - 1) ||
		    tagged(slicer->hash) == tagged(-gears[0]) ||
		    !slicer->guide->knows(slicer->guide, tagged(slicer->hash)))
			continue;
		slicer->lead.size = size;
		return at;
	}
	return bytes.size;
}

/* Only the last bytes count towards the hash, and any of these may turn out to be the last. */
static uint64_t hash_end(const struct cutter *cutter, uint64_t hash, struct span bytes)
{
	const unsigned char *data = bytes.data;
	for (size_t at = bytes.size - LESSER(bytes.size, CUTTER_WINDOW); at < bytes.size; at++)
		hash = (hash << 1) + cutter->gears[data[at]];
	return hash;
}

uint64_t landmark_of_end(const struct cutter *cutter, struct span chunk)
{
	return tagged(hash_end(cutter, 0, chunk));
}

static size_t scan_tensor(struct slicer *slicer, const struct tensor *tensor, struct span bytes,
			  struct cut *out)
{
	if (!slicer->size)
		begin_chunk(slicer, tensor);
	bytes.size = LESSER(bytes.size, slicer->lead.size - slicer->size);
	if (slicer->lead.seeks)
		bytes.size = seek(slicer, bytes);
	else
		slicer->hash = hash_end(&slicer->cutter, slicer->hash, bytes);
	slicer->size += bytes.size;
	bool is_last = finder_pass(&slicer->finder, bytes);
	*out = is_last || slicer->size == slicer->lead.size ? end_chunk(slicer, is_last)
							    : (struct cut){ 0 };
	return bytes.size;
}

size_t slicer_scan(struct slicer *slicer, struct span bytes, struct cut *out)
{
	const struct tensor *tensor;
	bytes.size = finder_look(&slicer->finder, bytes, &tensor);
	if (tensor)
		return scan_tensor(slicer, tensor, bytes, out);
	*out = (struct cut){ 0 };
	bytes.size = cutter_scan(&slicer->cutter, bytes, &out->landmark);
	out->is_made = finder_pass(&slicer->finder, bytes) || out->landmark != NO_LANDMARK;
	if (out->is_made)
		cutter_end_file(&slicer->cutter);
	return bytes.size;
}

struct cut slicer_end_file(struct slicer *slicer)
{
	struct cut cut = slicer->size ? end_chunk(slicer, true)
				      : (struct cut){ slicer->cutter.size > 0, NO_LANDMARK };
	cutter_end_file(&slicer->cutter);
	return cut;
}

unsigned cut_width(struct cut cut, struct span chunk)
{
	if (cut.width)
		return cut.width;
	return cut.in_tensor && chunk.size >= SMALLEST_GUESSED ? sample_width(chunk) : 0;
}

static struct error *show(struct chunk_sink *sink, struct cut cut)
{
	if (!cut.is_made)
		return NULL;
	struct error *err = sink->take(sink, buffer_span(&sink->chunk), cut);
	buffer_clear(&sink->chunk);
	return err;
}

static struct error *take_bytes(struct sink *base, struct span bytes)
{
	struct chunk_sink *sink = (struct chunk_sink *)base;
	while (bytes.size) {
		struct cut cut;
		size_t size = slicer_scan(&sink->slicer, bytes, &cut);
		buffer_add(&sink->chunk, bytes.data, size);
		bytes = (struct span){ (const char *)bytes.data + size, bytes.size - size };
		TRY(show(sink, cut));
	}
	return NULL;
}

static struct error *take_end(struct sink *base)
{
	struct chunk_sink *sink = (struct chunk_sink *)base;
	return show(sink, slicer_end_file(&sink->slicer));
}

struct sink *chunk_sink_begin(struct chunk_sink *sink, const struct dataset *dataset, uint64_t size)
{
	if (!sink->sink.write)
		slicer_start(&sink->slicer, dataset, NULL);
	sink->sink = (struct sink){ take_bytes, take_end };
	buffer_clear(&sink->chunk);
	slicer_begin_file(&sink->slicer, size);
	return &sink->sink;
}

void chunk_sink_release(struct chunk_sink *sink)
{
	slicer_release(&sink->slicer);
	buffer_release(&sink->chunk);
}

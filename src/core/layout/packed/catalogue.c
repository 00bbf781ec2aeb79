#include "core/layout/packed/catalogue.h"

#include "base/interrupt.h"
#include "core/layout/packed/slicer.h"

struct catalogued {
	struct spare spare;
	uint64_t offset;
	size_t size;
};

/* A sink that cuts a spare, and enters its chunks. */
struct reading {
	struct chunk_sink sink;
	struct catalogue *catalogue;
	struct codec *codec;
	struct catalogued next;
	struct buffer frame;
};

static void reading_release(struct reading *reading)
{
	chunk_sink_release(&reading->sink);
	buffer_release(&reading->frame);
}

static uint64_t hash_of_length(uint32_t length)
{
	return index_hash(&length, sizeof(length));
}

static struct error *enter_chunk(struct chunk_sink *sink, struct span chunk, struct cut cut)
{
	struct reading *reading = (struct reading *)sink;
	struct catalogue *catalogue = reading->catalogue;
	struct sha256 digest = sha256_of(chunk.data, chunk.size);
	uint32_t number = (uint32_t)catalogue->count;
	buffer_clear(&reading->frame);
	codec_encode_whole(reading->codec, cut_width(cut, chunk), chunk, &reading->frame);
	index_add(&catalogue->by_digest, index_hash(&digest, sizeof(digest)), number);
	index_add(&catalogue->by_length, hash_of_length((uint32_t)reading->frame.size), number);
	reading->next.size = chunk.size;
	ARRAY_PUSH(catalogue, reading->next);
	reading->next.offset += chunk.size;
	return NULL;
}

/* The dataset's own lots come first. A chunk of their packed files comes back with its file. */
static bool is_worth_reading(struct catalogue *catalogue, struct spare spare)
{
	char hash[HASH_TEXT_SIZE];
	if (spare.file->is_dir || !spare.file->size)
		return false;
	if (!spare.file->hashed)
		return true;
	hash_format(spare.file->hash, hash);
	if (json_object_get(catalogue->seen, hash))
		return false;
	bool is_ours = spare.lot->is_own && spare.file->at.kind == ADDRESS_EXTENTS;
	if (is_ours)
		json_object_set_new_nocheck(catalogue->seen, hash, json_true());
	return !is_ours;
}

static struct error *read_spare(struct catalogue *catalogue, struct codec *codec,
				struct spare spare)
{
	SCOPED(reading_release)
	struct reading reading = { { .take = enter_chunk }, catalogue, codec, { spare } };
	char hash[HASH_TEXT_SIZE];
	struct sink *sink = chunk_sink_begin(&reading.sink, catalogue->dataset, spare.file->size);
	TRY(interrupt_check());
	TRY(content_read(spare.lot->content, spare.file, sink));
	TRY(sink_finish(sink));
	hash_format(spare.file->hash, hash);
	json_object_set_new_nocheck(catalogue->seen, hash, json_true());
	return NULL;
}

/* Gives no lot after the last. */
static struct error *next_spare(struct catalogue *catalogue, struct spares *spares,
				struct spare *out)
{
	for (;; catalogue->lot++, catalogue->file = 0) {
		struct lot *lot = NULL;
		TRY(spares->lot(spares, catalogue->lot, &lot));
		*out = (struct spare){ lot };
		if (!lot)
			return NULL;
		while (catalogue->file < lot->content->files->count) {
			out->file = &lot->content->files->items[catalogue->file++];
			if (is_worth_reading(catalogue, *out))
				return NULL;
		}
	}
}

/* Shows the query those candidates whose numbers are `first` or more. */
static struct error *offer(const struct catalogue *catalogue, const struct chunk_query *query,
			   size_t first, bool *found)
{
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	const struct index *index = query->digest ? &catalogue->by_digest : &catalogue->by_length;
	uint64_t hash = query->digest ? index_hash(query->digest, sizeof(*query->digest))
				      : hash_of_length(query->length);
	const uint32_t *number;
	for (size_t tried = 0; !*found && (number = index_next(index, hash, &tried));) {
		const struct catalogued *item = &catalogue->items[*number];
		if (*number < first)
			continue;
		buffer_clear(&bytes);
		struct error *err = content_read_at(item->spare.lot->content, item->spare.file,
						    item->offset, item->size, &bytes);
		TRY(err ? spare_unless_unusable(err)
			: query->consider(buffer_span(&bytes), query->arg, found));
	}
	return NULL;
}

struct error *catalogue_search(struct catalogue *catalogue, struct spares *spares,
			       struct codec *codec, const struct chunk_query *query)
{
	bool found = false;
	if (!catalogue->seen)
		catalogue->seen = json_object();
	for (size_t first = 0;;) {
		struct spare spare = { 0 };
		TRY(offer(catalogue, query, first, &found));
		if (!found)
			TRY(next_spare(catalogue, spares, &spare));
		if (!spare.lot)
			return NULL;
		first = catalogue->count;
		TRY(error_ignore(spare_unless_unusable(read_spare(catalogue, codec, spare)),
				 ERR_DENIED));
	}
}

void catalogue_release(struct catalogue *catalogue)
{
	free(catalogue->items);
	index_release(&catalogue->by_digest);
	index_release(&catalogue->by_length);
	json_decref(catalogue->seen);
}

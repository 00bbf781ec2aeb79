#include "core/layout/packed/survey.h"

#include "core/layout/packed/cutter.h"
#include "core/layout/packed/models.h"

/* How likely a base's file is to have chunks that the new files need. */
enum promise {
	PROMISE_SLIGHT,
	PROMISE_SAME_SIZE, /* a new file may be a copy of it */
	PROMISE_DEPARTED,  /* a new file may be it, under another path */
	PROMISE_EDITED,	   /* a file at its path is to be read */
};

/* A table is worth its request for so many bytes that it may save. */
#define BYTES_FOR_A_GUESS (256 * KIB)
#define BYTES_FOR_A_HINT (32 * KIB)
#define FREE_HINTS 4
/* Storing a pack's bytes anew is not worth it to free less than this. */
#define BEARABLE_WASTE (256 * KIB)

/* An extent of a base's file. */
struct base_extent {
	struct surveyed_file *file;
	const struct file *old;
	uint32_t size;
	struct spot frames, anchor;
};

struct surveying {
	const struct plan *plan;
	struct stock *stock;
	struct survey *survey;
	struct census census; /* its packs have the same numbers in the stock */
	struct {
		struct base_extent *items;
		size_t count, capacity;
	} uses;
	uint32_t *first_chunks; /* for each pack, its first chunk in the stock */
	size_t *cursor;		/* in the new files, which are mostly looked up in their order */
	struct subset models;	/* the kept files that a new one may be the next checkpoint of */
};

static void surveying_release(struct surveying *surveying)
{
	census_release(&surveying->census);
	free(surveying->uses.items);
	free(surveying->first_chunks);
	subset_release(&surveying->models);
}

static bool is_local(const struct surveying *surveying)
{
	return store_traits(surveying->census.dataset->store)->local;
}

static const struct base *first_base(const struct surveying *surveying)
{
	return bases_first_shared(surveying->survey->bases);
}

/* The new file at the path of a base's file. A stream has none yet. */
static const struct file *successor(const struct surveying *surveying, const struct file *old)
{
	const struct content *content = surveying->plan->content;
	return content->listed ? filelist_find_next(content->files, old->path, surveying->cursor)
			       : NULL;
}

/* On disk, a save that reads a file anyway can afford to read the base's copy of the file too. */
static bool is_worth_checking(const struct surveying *surveying, const struct base *base,
			      const struct file *old)
{
	const struct file *file = successor(surveying, old);
	if (base->is_suspect || !is_local(surveying))
		return base->is_suspect;
	if (file && plan_choice(surveying->plan, file).was_read)
		return true;
	return base == first_base(surveying) && !file_same_bytes(file, old);
}

static struct spot note_range(struct surveying *surveying, const struct base *base,
			      const struct file *file, const struct range *range, uint64_t size)
{
	struct spot spot = census_add(&surveying->census, base, file, range, size);
	if (spot.pack != NO_PACK && !surveying->census.items[spot.pack].in_doubt)
		surveying->census.items[spot.pack].in_doubt =
			is_worth_checking(surveying, base, file);
	return spot;
}

static struct error *note_file(struct surveying *surveying, const struct base *base,
			       const struct file *file, struct surveyed_file *out)
{
	struct dataset *dataset = surveying->census.dataset;
	SCOPED(extent_walk_release) struct extent_walk walk = { 0 };
	extent_walk_start(&walk, dataset, file);
	bool usable = true;
	for (;;) {
		struct extent extent;
		struct error *err = extent_walk_next(&walk, &extent);
		if (error_is(err, ERR_DAMAGED) && extent_is_list(&extent))
			damage_record_object(dataset, version_witness(base->content->version),
					     extent.frames.object);
		TRY(err);
		if (!extent.size)
			break;
		if (extent_is_list(&extent)) {
			usable &=
				!damage_covers_object(base->content->shunned, extent.frames.object);
			continue;
		}
		struct base_extent use = { out, file, (uint32_t)extent.size };
		use.frames = note_range(surveying, base, file, &extent.frames, extent.size);
		use.anchor = note_range(surveying, base, file, &extent.anchor, 0);
		ARRAY_PUSH(&surveying->uses, use);
	}
	out->usable = out->is_known = usable;
	return NULL;
}

/*
 * A merge names the kept files again as they are, so it surveys mainly the replaced files. A later
 * base serves only for the files that have come back, changed or not.
 */
static bool is_surveyed(const struct surveying *surveying, const struct base *base,
			const struct file *old)
{
	const struct base *first = first_base(surveying);
	if (base == first)
		return !base->kept || !subset_has(base->kept, old) ||
		       subset_has(&surveying->models, old);
	const struct file *file = successor(surveying, old);
	const struct file *newer = filelist_find(first->content->files, old->path);
	if (!surveying->plan->content->listed)
		return !file_same_bytes(newer, old);
	struct choice choice = file ? plan_choice(surveying->plan, file) : (struct choice){ 0 };
	return choice.twin == old ||
	       (file && !choice.twin && (!newer || (!file->hashed && file_same_size(file, old))));
}

static struct error *note_base(struct surveying *surveying, const struct base *base,
			       struct surveyed_file **out)
{
	const struct filelist *files = base->content->files;
	*out = memory_zeroed(files->count, sizeof(**out));
	EACH_FILE (file, files)
		if (is_surveyed(surveying, base, file))
			TRY(error_ignore(
				note_file(surveying, base, file, *out + (file - files->items)),
				ERR_DAMAGED, ERR_NOT_FOUND, ERR_DENIED));
	return NULL;
}

/*
 * Nothing is repacked in place. A pack that is mostly dead weight is just not named again, and so
 * goes with the last version that needs it. A merge has not seen enough of its base to tell.
 */
static bool is_sound(const struct surveying *surveying, uint32_t number)
{
	if (number == NO_PACK)
		return true;
	const struct pack *pack = &surveying->census.items[number];
	return pack_is_fit(pack) &&
	       (first_base(surveying)->kept ||
		pack->presence.size <= pack->wanted + GREATER(pack->wanted, BEARABLE_WASTE));
}

static void judge_files(struct surveying *surveying)
{
	for (size_t i = 0; i < surveying->uses.count; i++) {
		const struct base_extent *use = &surveying->uses.items[i];
		const struct pack *pack = &surveying->census.items[use->frames.pack];
		use->file->usable &= is_sound(surveying, use->frames.pack) &&
				     is_sound(surveying, use->anchor.pack);
		/* An unlabelled pack that was written to may be whole, and yet another pack. */
		use->file->in_doubt |= pack->in_doubt && !pack->labelled;
	}
}

/* The files that have to be read: their bytes, and the sizes of those with several chunks. */
struct reading {
	uint64_t bytes;
	struct index sizes; /* a false match costs only a request, so no item is compared */
};

static void reading_release(struct reading *reading)
{
	index_release(&reading->sizes);
}

static bool is_to_be_read(const struct surveying *surveying, const struct file *file)
{
	struct choice choice = plan_choice(surveying->plan, file);
	if (!choice.twin)
		return !file->is_dir;
	struct surveyed_file twin = survey_of(surveying->survey, choice.base, choice.twin);
	return !twin.usable || twin.in_doubt;
}

static bool has_size(const struct reading *reading, uint64_t size)
{
	return index_next(&reading->sizes, index_hash(&size, sizeof(size)), &(size_t){ 0 });
}

static void find_reading(const struct surveying *surveying, struct reading *out)
{
	EACH_FILE (file, surveying->plan->content->files) {
		if (!is_to_be_read(surveying, file))
			continue;
		out->bytes += file->size;
		if (file->size >= SMALLEST_CHUNK && !has_size(out, file->size))
			index_add(&out->sizes, index_hash(&file->size, sizeof(file->size)), 0);
	}
}

static enum promise promise_of(const struct surveying *surveying, const struct reading *reading,
			       const struct file *old)
{
	const struct file *file = successor(surveying, old);
	if (!file)
		return PROMISE_DEPARTED;
	if (is_to_be_read(surveying, file))
		return PROMISE_EDITED;
	return has_size(reading, old->size) ? PROMISE_SAME_SIZE : PROMISE_SLIGHT;
}

/* Asks for the tables of edited files, and for as many more as the new bytes are worth. */
static void choose_tables(struct surveying *surveying)
{
	struct census *census = &surveying->census;
	SCOPED(reading_release) struct reading reading = { 0 };
	SCOPED(memory_drop) uint8_t *promises = memory_zeroed(census->count, 1);
	find_reading(surveying, &reading);
	for (size_t i = 0; i < surveying->uses.count; i++) {
		const struct base_extent *use = &surveying->uses.items[i];
		uint8_t promise = (uint8_t)promise_of(surveying, &reading, use->old);
		promises[use->frames.pack] = GREATER(promises[use->frames.pack], promise);
		if (use->anchor.pack != NO_PACK)
			promises[use->anchor.pack] = GREATER(promises[use->anchor.pack], promise);
	}
	uint64_t guesses = reading.bytes / BYTES_FOR_A_GUESS;
	uint64_t hints = reading.bytes ? FREE_HINTS + reading.bytes / BYTES_FOR_A_HINT : 0;
	const uint64_t most[] = { guesses, hints, hints, UINT64_MAX };
	for (uint64_t promise = PROMISE_EDITED + 1, asked = 0; promise--;) {
		for (size_t i = 0; i < census->count; i++) {
			if (promises[i] != promise)
				continue;
			census->items[i].is_asked_for = asked < most[promise];
			asked += promise != PROMISE_EDITED;
		}
	}
}

static struct error *read_packs(struct surveying *surveying, struct gathering *gathering)
{
	struct census *census = &surveying->census;
	const struct base *base = first_base(surveying);
	census_weigh(census);
	for (size_t i = 0; i < census->count; i++)
		census->items[i].is_asked_for = true;
	TRY(census_look(census));
	if (!base->kept)
		TRY(gathering_choose(gathering, census, base));

	/* On disk a table is cheap. For a stream, nobody knows yet which tables can help. */
	bool reads_all = is_local(surveying) || !surveying->plan->content->listed;
	for (size_t i = 0; i < census->count; i++)
		census->items[i].is_asked_for = reads_all || census->items[i].in_doubt;
	TRY(census_read(census));
	if (!reads_all) {
		judge_files(surveying);
		choose_tables(surveying);
		TRY(census_read(census));
	}
	judge_files(surveying);
	return NULL;
}

static void fill_stock(struct surveying *surveying)
{
	struct census *census = &surveying->census;
	surveying->first_chunks = memory_zeroed(census->count, sizeof(uint32_t));
	for (uint32_t i = 0; i < census->count; i++) {
		stock_add_pack(surveying->stock, census->items[i].presence.name);
		surveying->first_chunks[i] = stock_add_toc(
			surveying->stock, i, &census->items[i].toc, census->items[i].withheld);
	}
}

/* The first of the `count` chunks that fill a spot, or NO_CHUNK. */
static uint32_t chunks_at(const struct surveying *surveying, struct spot spot, size_t *count)
{
	const struct toc *toc = &surveying->census.items[spot.pack].toc;
	const struct toc_entry *first = toc_find(toc, spot.offset, spot.length, count);
	return first ? surveying->first_chunks[spot.pack] + (uint32_t)(first - toc->items)
		     : NO_CHUNK;
}

/* Adds an extent's chunks to the sequence. Returns false if the packs' tables do not match it. */
static bool follow(struct surveying *surveying, const struct base_extent *use)
{
	struct chunk *chunks = surveying->stock->items;
	size_t count;
	uint32_t anchor = use->anchor.length ? chunks_at(surveying, use->anchor, &count) : NO_CHUNK;
	if (anchor != NO_CHUNK && (count != 1 || chunks[anchor].entry.age))
		anchor = NO_CHUNK;
	uint32_t first = chunks_at(surveying, use->frames, &count);
	uint64_t size = 0;
	for (uint32_t number = first; first != NO_CHUNK && number < first + count; number++) {
		if ((chunks[number].entry.age > 0) != (anchor != NO_CHUNK))
			return false;
		chunks[number].anchor = anchor;
		ARRAY_PUSH(&surveying->survey->sequence, number);
		size += chunks[number].entry.size;
	}
	return size == use->size;
}

static bool has_table(const struct surveying *surveying, struct spot spot)
{
	return spot.pack == NO_PACK || surveying->census.items[spot.pack].toc.count;
}

static void follow_all(struct surveying *surveying)
{
	struct survey *survey = surveying->survey;
	for (size_t i = 0; i < surveying->uses.count; i++) {
		const struct base_extent *use = &surveying->uses.items[i];
		struct surveyed_file *file = use->file;
		if (!i || use->file != use[-1].file)
			file->first = (uint32_t)survey->sequence.count;
		if (!has_table(surveying, use->frames) || !has_table(surveying, use->anchor))
			file->is_known = false;
		else if (!follow(surveying, use))
			file->is_known = file->usable = false;
		file->count = (uint32_t)survey->sequence.count - file->first;
	}
}

static void offer_chunks(struct surveying *surveying)
{
	struct stock *stock = surveying->stock;
	for (uint32_t i = 0; i < stock->count; i++) {
		struct chunk *chunk = &stock->items[i];
		chunk->is_gathered = surveying->census.items[chunk->pack].is_gathered;
		bool has_anchor = chunk->anchor != NO_CHUNK &&
				  is_sound(surveying, stock->items[chunk->anchor].pack);
		if (is_sound(surveying, chunk->pack) && (!chunk->entry.age || has_anchor))
			stock_offer(stock, i);
	}
}

struct error *survey_bases(const struct plan *plan, struct stock *stock,
			   struct gathering *gathering, struct survey *out)
{
	const struct bases *bases = out->bases = plan->request.bases;
	SCOPED(surveying_release)
	struct surveying surveying = {
		plan, stock, out, { plan->request.dataset }, .cursor = &(size_t){ 0 }
	};
	out->files = memory_zeroed(bases->count, sizeof(struct surveyed_file *));
	if (!bases_first_shared(bases))
		return NULL;
	if (first_base(&surveying)->kept)
		surveying.models = models_choose(first_base(&surveying), plan->content);
	for (size_t i = 0; i < bases->count; i++)
		if (bases->items[i].is_shared)
			TRY(note_base(&surveying, &bases->items[i], &out->files[i]));
	TRY(read_packs(&surveying, gathering));
	fill_stock(&surveying);
	follow_all(&surveying);
	offer_chunks(&surveying);
	for (size_t i = 0; i < bases->count; i++)
		census_report(&surveying.census, &bases->items[i]);
	return NULL;
}

struct surveyed_file survey_of(const struct survey *survey, const struct base *base,
			       const struct file *old)
{
	return survey->files[base - survey->bases->items][old - base->content->files->items];
}

struct surveyed_file survey_find(const struct survey *survey, const char *path,
				 const struct file **old)
{
	for (size_t i = 0; survey->bases && i < survey->bases->count; i++) {
		const struct base *base = &survey->bases->items[i];
		*old = survey->files[i] ? filelist_find(base->content->files, path) : NULL;
		if (*old)
			return survey_of(survey, base, *old);
	}
	return (struct surveyed_file){ 0 };
}

void survey_release(struct survey *survey)
{
	for (size_t i = 0; survey->bases && i < survey->bases->count; i++)
		free(survey->files[i]);
	free(survey->files);
	free(survey->sequence.items);
}

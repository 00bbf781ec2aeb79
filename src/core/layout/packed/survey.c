#include "core/layout/packed/survey.h"

#include "base/interrupt.h"
#include "base/pool.h"
#include "base/report.h"

#define NO_PACK UINT32_MAX
#define WHOLE_PACKS_AT_ONCE 6

struct pack {
	const struct base *base; /* the first base that names the pack */
	uint32_t first, count;	 /* its chunks in the stock; none if it cannot be read */
	int64_t trusted_until;	 /* a pack that is newer than this has been written to */
	uint64_t size, used;
	unsigned withheld;
	bool in_doubt; /* the whole pack is to be read and checked */
	bool labelled; /* with its own name, so no other pack has taken its place */
	bool damaged;
};

/* An extent of a base's file, with its packs by number. */
struct use {
	struct surveyed_file *file;
	uint32_t size;
	struct spot {
		uint32_t pack, offset, length;
	} frames, anchor;
};

struct surveying {
	struct dataset *dataset;
	const struct plan *plan;
	const struct base *base; /* the base that is being surveyed */
	struct stock *stock;
	struct survey *survey;
	struct {
		struct pack *items;
		size_t count, capacity;
	} packs;
	struct index pack_index;
	struct {
		struct use *items;
		size_t count, capacity;
	} uses;
	bool *used; /* for each chunk in the stock */
};

static void surveying_release(struct surveying *surveying)
{
	free(surveying->packs.items);
	index_release(&surveying->pack_index);
	free(surveying->uses.items);
	free(surveying->used);
}

static uint32_t number_pack(struct surveying *surveying, const char *name)
{
	uint64_t hash = index_hash(name, strlen(name));
	const uint32_t *known;
	for (size_t tried = 0; (known = index_next(&surveying->pack_index, hash, &tried));)
		if (surveying->packs.items &&
		    str_equal(surveying->stock->packs.items[*known], name))
			return *known;
	uint32_t number = stock_add_pack(surveying->stock, name);
	index_add(&surveying->pack_index, hash, number);
	ARRAY_PUSH(&surveying->packs,
		   (struct pack){ surveying->base, .withheld = WITHHELD_FROM_ALL });
	return number;
}

static struct spot note_range(struct surveying *surveying, const struct range *range,
			      const struct file *file, bool in_doubt)
{
	if (!range->length)
		return (struct spot){ NO_PACK };
	uint32_t number = number_pack(surveying, range->object);
	surveying->packs.items[number].withheld &= file->withheld;
	surveying->packs.items[number].in_doubt |= in_doubt;
	return (struct spot){ number, range->offset, range->length };
}

static struct error *unless_unreadable(struct error *err)
{
	return error_ignore(err, ERR_DAMAGED, ERR_NOT_FOUND, ERR_DENIED);
}

/* On disk, a save that reads a file anyway can afford to read the base's copy of the file too. */
static bool is_worth_checking(const struct surveying *surveying, const struct file *old)
{
	const struct file *file = filelist_find(surveying->plan->content->files, old->path);
	return surveying->base->is_suspect ||
	       (store_traits(surveying->dataset->store)->local && !file_same_bytes(file, old));
}

static struct error *note_file(struct surveying *surveying, const struct file *file,
			       struct surveyed_file *out)
{
	const struct content *base = surveying->base->content;
	bool in_doubt = is_worth_checking(surveying, file);
	SCOPED(extent_walk_release) struct extent_walk walk = { 0 };
	extent_walk_start(&walk, surveying->dataset, file);
	bool usable = true;
	for (;;) {
		struct extent extent;
		struct error *err = extent_walk_next(&walk, &extent);
		if (error_is(err, ERR_DAMAGED) && extent_is_list(&extent))
			damage_record_object(surveying->dataset, version_witness(base->version),
					     extent.frames.object);
		TRY(err);
		if (!extent.size)
			break;
		if (extent_is_list(&extent)) {
			usable &= !damage_covers_object(base->shunned, extent.frames.object);
			continue;
		}
		struct use use = { out, (uint32_t)extent.size };
		use.frames = note_range(surveying, &extent.frames, file, in_doubt);
		use.anchor = note_range(surveying, &extent.anchor, file, in_doubt);
		ARRAY_PUSH(&surveying->uses, use);
	}
	out->usable = usable;
	return NULL;
}

static struct error *read_toc(size_t index, void *arg)
{
	struct surveying *surveying = arg;
	struct pack *pack = &surveying->packs.items[index];
	const char *name = surveying->stock->packs.items[index];
	SCOPED(toc_release) struct toc toc = { 0 };
	struct store_info info = { 0 };
	TRY(interrupt_check());
	if (damage_covers_object(pack->base->content->shunned, name))
		return NULL;
	struct error *err = object_stat(surveying->dataset, name, &info);
	if (!err && !info.cold)
		err = toc_read(surveying->dataset, name, info.size, &toc);
	enum toc_label label = toc_check_label(&toc, name);
	if (label == TOC_OTHER_LABEL)
		toc_release(&toc);
	pack->labelled = label == TOC_OWN_LABEL;
	pack->used = pack->labelled ? toc_label_size(name) : 0;

	pack->first = stock_add_toc(surveying->stock, (uint32_t)index, &toc);
	pack->count = (uint32_t)toc.count;
	pack->size = info.size;
	pack->damaged = !toc.count && !info.cold && !error_is(err, ERR_DENIED);
	/* The pack is older than the base, so a later time means that somebody wrote to it. */
	pack->in_doubt |= info.modified > pack->trusted_until;
	return unless_unreadable(err);
}

static struct error *check_if_in_doubt(size_t index, void *arg)
{
	struct surveying *surveying = arg;
	struct pack *pack = &surveying->packs.items[index];
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	if (!pack->in_doubt || !pack->count)
		return NULL;
	TRY(interrupt_check());
	TRY(unless_unreadable(object_read(surveying->dataset, surveying->stock->packs.items[index],
					  0, (size_t)pack->size, &bytes)));
	for (uint32_t i = pack->first; i < pack->first + pack->count; i++)
		pack->damaged |=
			!toc_matches(&surveying->stock->items[i].entry, buffer_span(&bytes));
	return NULL;
}

static struct error *read_packs(struct surveying *surveying)
{
	TRY(pool_for(surveying->packs.count, store_traits(surveying->dataset->store)->width,
		     read_toc, surveying));
	surveying->used = memory_zeroed(surveying->stock->count, sizeof(bool));
	return pool_for(surveying->packs.count, pool_busy_width(WHOLE_PACKS_AT_ONCE, false),
			check_if_in_doubt, surveying);
}

/* The chunk that starts at a spot, or NO_CHUNK. */
static uint32_t chunk_at(const struct surveying *surveying, struct spot spot)
{
	const struct pack *pack = &surveying->packs.items[spot.pack];
	for (uint32_t low = pack->first, high = low + pack->count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		uint32_t offset = surveying->stock->items[middle].entry.offset;
		if (offset == spot.offset)
			return middle;
		if (offset < spot.offset)
			low = middle + 1;
		else
			high = middle;
	}
	return NO_CHUNK;
}

static void count_as_used(struct surveying *surveying, uint32_t number)
{
	const struct chunk *chunk = &surveying->stock->items[number];
	if (!surveying->used[number])
		surveying->packs.items[chunk->pack].used += toc_size(1) + chunk->entry.length;
	surveying->used[number] = true;
}

/* Adds an extent's chunks to the sequence. Returns false if the packs' tables do not match it. */
static bool follow(struct surveying *surveying, const struct use *use)
{
	struct chunk *chunks = surveying->stock->items;
	uint32_t anchor = use->anchor.length ? chunk_at(surveying, use->anchor) : NO_CHUNK;
	if (anchor != NO_CHUNK &&
	    (chunks[anchor].entry.age || chunks[anchor].entry.length != use->anchor.length))
		anchor = NO_CHUNK;
	if (anchor != NO_CHUNK)
		count_as_used(surveying, anchor);

	for (struct use rest = *use; rest.frames.length || rest.size;) {
		uint32_t number = chunk_at(surveying, rest.frames);
		if (number == NO_CHUNK)
			return false;
		const struct toc_entry *entry = &chunks[number].entry;
		if (entry->length > rest.frames.length || entry->size > rest.size ||
		    (entry->age > 0) != (anchor != NO_CHUNK))
			return false;
		chunks[number].anchor = anchor;
		count_as_used(surveying, number);
		ARRAY_PUSH(&surveying->survey->sequence, number);
		rest.frames.offset += entry->length;
		rest.frames.length -= entry->length;
		rest.size -= entry->size;
	}
	return true;
}

/* A pack with no label that has been written to may be whole, and yet be another pack. */
static bool may_be_another(const struct surveying *surveying, struct spot spot)
{
	const struct pack *pack = spot.length ? &surveying->packs.items[spot.pack] : NULL;
	return pack && pack->in_doubt && !pack->labelled;
}

static void follow_all(struct surveying *surveying)
{
	struct survey *survey = surveying->survey;
	for (size_t i = 0; i < surveying->uses.count; i++) {
		const struct use *use = &surveying->uses.items[i];
		struct surveyed_file *file = use->file;
		if (!i || use->file != use[-1].file)
			file->first = (uint32_t)survey->sequence.count;
		file->usable &= follow(surveying, use);
		file->in_doubt |= may_be_another(surveying, use->frames);
		file->count = (uint32_t)survey->sequence.count - file->first;
	}
}

/*
 * Nothing is ever repacked. A pack that is mostly dead weight is just not named again, and so goes
 * with the last version that needs it. A merge has not seen enough of its base to tell.
 */
static bool is_sound(const struct surveying *surveying, uint32_t number)
{
	const struct pack *pack = &surveying->packs.items[surveying->stock->items[number].pack];
	return !pack->damaged && (pack->base->kept || 2 * pack->used >= pack->size);
}

static void offer_chunks(struct surveying *surveying)
{
	struct stock *stock = surveying->stock;
	for (uint32_t i = 0; i < stock->count; i++) {
		struct chunk *chunk = &stock->items[i];
		chunk->withheld = (uint8_t)surveying->packs.items[chunk->pack].withheld;
		bool has_anchor = chunk->anchor != NO_CHUNK && is_sound(surveying, chunk->anchor);
		if (is_sound(surveying, i) && (!chunk->entry.age || has_anchor))
			stock_offer(stock, i);
	}
	for (size_t i = 0; i < surveying->uses.count; i++) {
		struct surveyed_file *file = surveying->uses.items[i].file;
		bool is_new = !i || file != surveying->uses.items[i - 1].file;
		for (uint32_t at = file->first; is_new && at < file->first + file->count; at++)
			file->usable &= stock->items[surveying->survey->sequence.items[at]].usable;
	}
}

static void report_damage(const struct surveying *surveying, const struct base *base)
{
	SCOPED(strlist_release) struct strlist keys = { 0 };
	for (size_t i = 0; i < surveying->packs.count; i++)
		if (surveying->packs.items[i].damaged && surveying->packs.items[i].base == base)
			strlist_take(&keys, object_key(surveying->stock->packs.items[i]));
	damage_record(surveying->dataset, version_witness(base->content->version), &keys);
	if (keys.count)
		report_warning("%zu of the packs of %s cannot be used, so this version stores "
			       "their bytes anew; 'dsver verify --all' tells what is damaged",
			       keys.count, base->content->label);
}

/* A merge names the kept files again as they are, so only the replaced files are surveyed. */
static struct error *note_base(struct surveying *surveying, const struct base *base,
			       struct surveyed_file **out)
{
	const struct filelist *files = base->content->files;
	size_t first_pack = surveying->packs.count;
	int64_t trusted_until = 0;
	surveying->base = base;
	*out = memory_zeroed(files->count, sizeof(**out));
	EACH_FILE (file, files)
		if (!base->kept || !subset_has(base->kept, file))
			TRY(unless_unreadable(
				note_file(surveying, file, *out + (file - files->items))));
	/* A merge would otherwise read the packs of all the merges before it, again and again. */
	if (surveying->packs.count > first_pack)
		TRY((base->kept ? version_find_written : version_find_checked)(
			surveying->dataset, base->content->version, &trusted_until));
	for (size_t i = first_pack; i < surveying->packs.count; i++)
		surveying->packs.items[i].trusted_until = trusted_until;
	return NULL;
}

struct error *survey_bases(const struct plan *plan, struct stock *stock, struct survey *out)
{
	const struct bases *bases = out->bases = plan->request.bases;
	SCOPED(surveying_release)
	struct surveying surveying = { plan->request.dataset, plan, .stock = stock, out };
	out->files = memory_zeroed(bases->count, sizeof(struct surveyed_file *));
	for (size_t i = 0; i < bases->count; i++)
		if (bases->items[i].is_shared)
			TRY(note_base(&surveying, &bases->items[i], &out->files[i]));
	TRY(read_packs(&surveying));
	follow_all(&surveying);
	offer_chunks(&surveying);
	for (size_t i = 0; i < bases->count; i++)
		report_damage(&surveying, &bases->items[i]);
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

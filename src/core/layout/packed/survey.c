#include "core/layout/packed/survey.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "base/pool.h"
#include "base/report.h"
#include "core/layout/base.h"
#include "core/pool/damage.h"

#define NO_PACK UINT32_MAX
#define WHOLE_PACKS_AT_ONCE 6

struct pack {
	uint32_t first, count; /* its chunks in the stock; none if it cannot be read */
	uint64_t size, used;
	unsigned withheld;
	bool in_doubt; /* all of it is to be read */
	bool labelled; /* with its own name, so it is no other pack in this one's place */
	bool damaged;
};

/* An extent of one of the base's files, with its packs by number. */
struct use {
	uint32_t file, size;
	struct spot {
		uint32_t pack, offset, length;
	} frames, anchor;
};

struct surveying {
	const struct layout_target *to;
	struct stock *stock;
	struct survey *survey;
	int64_t base_written;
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
	ARRAY_PUSH(&surveying->packs, (struct pack){ .withheld = WITHHELD_FROM_ALL });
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
	return error_ignore(error_ignore(error_ignore(err, ERR_DAMAGED), ERR_NOT_FOUND),
			    ERR_DENIED);
}

static bool is_shunned(const struct surveying *surveying, const char *name)
{
	SCOPED(str_drop) char *key = object_key(name);
	return damage_covers(surveying->to->base->shunned, key);
}

/* On disk, a save that reads a file anyway can afford to read the base's copy of it too. */
static bool is_worth_checking(const struct surveying *surveying, const struct file *old,
			      const struct filelist *fresh)
{
	const struct file *file = filelist_find(fresh, old->path);
	if (surveying->to->rechecks)
		return true;
	return store_traits(surveying->to->dataset->store)->local &&
	       !(file && file->hashed && hash_equal(file->hash, old->hash));
}

static struct error *note_file(struct surveying *surveying, uint32_t number,
			       const struct filelist *fresh)
{
	const struct file *file = &surveying->survey->files->items[number];
	bool in_doubt = is_worth_checking(surveying, file, fresh);
	SCOPED(extent_walk_release) struct extent_walk walk = { 0 };
	extent_walk_start(&walk, surveying->to->dataset, file);
	bool usable = true;
	for (;;) {
		struct extent extent;
		struct error *err = extent_walk_next(&walk, &extent);
		if (error_is(err, ERR_DAMAGED) && extent_is_list(&extent))
			damage_record_object(surveying->to->dataset,
					     version_witness(surveying->to->base->version),
					     extent.frames.object);
		TRY(err);
		if (!extent.size)
			break;
		if (extent_is_list(&extent)) {
			usable &= !is_shunned(surveying, extent.frames.object);
			continue;
		}
		struct use use = { number, (uint32_t)extent.size };
		use.frames = note_range(surveying, &extent.frames, file, in_doubt);
		use.anchor = note_range(surveying, &extent.anchor, file, in_doubt);
		ARRAY_PUSH(&surveying->uses, use);
	}
	surveying->survey->stretches[number].usable = usable;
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
	if (is_shunned(surveying, name))
		return NULL;
	struct error *err = object_stat(surveying->to->dataset, name, &info);
	if (!err && !info.cold)
		err = toc_read(surveying->to->dataset, name, info.size, &toc);
	enum toc_label label = toc_check_label(&toc, name);
	if (label == TOC_OTHER_LABEL)
		toc_release(&toc);
	pack->labelled = label == TOC_OWN_LABEL;
	pack->used = pack->labelled ? toc_label_size(name) : 0;

	pack->first = stock_add_toc(surveying->stock, (uint32_t)index, &toc);
	pack->count = (uint32_t)toc.count;
	pack->size = info.size;
	pack->damaged = !toc.count && !info.cold && !error_is(err, ERR_DENIED);
	/* It was there before the base was, so somebody has written to it since. */
	pack->in_doubt |= info.modified > surveying->base_written;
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
	TRY(unless_unreadable(object_read(surveying->to->dataset,
					  surveying->stock->packs.items[index], 0,
					  (size_t)pack->size, &bytes)));
	for (uint32_t i = pack->first; i < pack->first + pack->count; i++)
		pack->damaged |= !toc_matches(&surveying->stock->items[i].entry,
					      (struct span){ bytes.data, bytes.size });
	return NULL;
}

static struct error *read_packs(struct surveying *surveying)
{
	const struct layout_target *to = surveying->to;
	/* A merge would otherwise read the packs of all the merges before it, again and again. */
	if (surveying->packs.count)
		TRY((to->keeps_base ? base_find_written : base_find_checked)(
			to->dataset, to->base->version, &surveying->base_written));
	TRY(pool_for(surveying->packs.count, store_traits(surveying->to->dataset->store)->width,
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

/* Adds an extent's chunks to the sequence. Returns false if the packs do not bear it out. */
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
		struct surveyed_file *file = &survey->stretches[use->file];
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
	return !pack->damaged && (surveying->to->keeps_base || 2 * pack->used >= pack->size);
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
	const struct survey *survey = surveying->survey;
	for (struct surveyed_file *file = survey->stretches;
	     file < survey->stretches + survey->files->count; file++)
		for (uint32_t i = 0; i < file->count; i++)
			file->usable &=
				stock->items[survey->sequence.items[file->first + i]].usable;
}

static void report_damage(const struct surveying *surveying)
{
	const struct layout_target *to = surveying->to;
	SCOPED(strlist_release) struct strlist keys = { 0 };
	for (size_t i = 0; i < surveying->packs.count; i++)
		if (surveying->packs.items[i].damaged)
			strlist_take(&keys, object_key(surveying->stock->packs.items[i]));
	damage_record(to->dataset, version_witness(to->base->version), &keys);
	if (keys.count)
		report_warning("%zu of the packs of %s cannot be used, so this version stores "
			       "their bytes anew; 'dsver verify --all' tells what is damaged",
			       keys.count, to->base->label);
}

struct error *survey_base(const struct layout_target *to, const struct filelist *fresh,
			  struct stock *stock, struct survey *out)
{
	const struct filelist *files = out->files = to->base->files;
	SCOPED(surveying_release)
	struct surveying surveying = { to, stock, out };
	out->stretches = memory_zeroed(files->count, sizeof(*out->stretches));
	/*
	 * What a merge keeps is named again as it is. Only what it replaces can serve its new
	 * files.
	 */
	for (uint32_t i = 0; i < files->count; i++)
		if (!to->keeps_base || files->items[i].excluded)
			TRY(unless_unreadable(note_file(&surveying, i, fresh)));
	TRY(read_packs(&surveying));
	follow_all(&surveying);
	offer_chunks(&surveying);
	report_damage(&surveying);
	return NULL;
}

struct surveyed_file survey_of(const struct survey *survey, const struct file *old)
{
	return old && survey->files ? survey->stretches[old - survey->files->items]
				    : (struct surveyed_file){ 0 };
}

void survey_release(struct survey *survey)
{
	free(survey->sequence.items);
	free(survey->stretches);
}

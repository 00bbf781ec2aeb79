#include "core/layout/packed/gather.h"

#include "base/pool.h"

/* From this size on, a pack is worth its request, and so is never copied. */
#define SMALL_PACK MIB
/* A merge does not drop packs that are mostly dead, so one that seems small may be large. */
#define LARGEST_GATHERED (2 * MIB)
/* This bounds what one save spends on a long history that was never gathered. */
#define MOST_GATHERED (24 * MIB)
#define HEAVY_SAVE (64 * KIB)

size_t gathering_limit(const struct version *base)
{
	size_t pages = LESSER(base->pages.count, MOST_REQUESTS - FEWEST_SMALL_PACKS);
	return LESSER(MOST_REQUESTS - pages, MOST_SMALL_PACKS);
}

struct gathered {
	unsigned withheld;
	struct toc toc;	     /* empty if the pack has turned out to be unfit */
	struct range *moved; /* for each entry of the table; its length is 0 until it has moved */
	struct buffer bytes;
};

void gathering_release(struct gathering *gathering)
{
	for (size_t i = 0; i < gathering->count; i++) {
		toc_release(&gathering->items[i].toc);
		free(gathering->items[i].moved);
		buffer_release(&gathering->items[i].bytes);
	}
	free(gathering->items);
	names_release(&gathering->names);
	*gathering = (struct gathering){ 0 };
}

struct candidate {
	struct pack *pack;
	uint64_t cost; /* of gathering this pack alone */
};

struct candidates {
	struct candidate *items;
	size_t count, capacity;
	uint64_t page_bytes, pages; /* of the base's list */
	uint64_t usual;		    /* what the base's own save has written */
};

static void candidates_release(struct candidates *candidates)
{
	free(candidates->items);
}

static int compare_costs(const void *a, const void *b)
{
	const struct candidate *one = a, *other = b;
	return (one->cost > other->cost) - (one->cost < other->cost);
}

/* A file that moves has a new address, so its page is written again. That is part of the cost. */
static uint64_t page_cost(const struct candidates *candidates, const struct pack *pack,
			  uint64_t untouched_bytes)
{
	return candidates->pages ? untouched_bytes * LESSER(pack->pages, candidates->pages) /
					   candidates->pages
				 : 0;
}

static bool is_small(const struct pack *pack, const struct base *base)
{
	return pack->base == base && pack->end < SMALL_PACK && !pack->damaged &&
	       (!pack->presence.state ||
		(pack_is_fit(pack) && pack->presence.size <= LARGEST_GATHERED));
}

static void find_candidates(struct census *census, const struct base *base, struct candidates *out)
{
	const struct pages *pages = &base->content->version->pages;
	const char *token = record_text(base->content->version->manifest, "token");
	out->pages = pages->count;
	for (size_t i = 0; i < pages->count; i++)
		out->page_bytes += pages->items[i].size;
	for (size_t i = 0; i < census->count; i++) {
		struct pack *pack = &census->items[i];
		pack->is_asked_for = false;
		if (token && str_after(pack->presence.name, token))
			out->usual += pack->wanted;
		if (is_small(pack, base))
			ARRAY_PUSH(out, (struct candidate){
						pack, pack->wanted + page_cost(out, pack,
									       out->page_bytes) });
	}
	ARRAY_SORT(out, compare_costs);
}

/*
 * Copying the packs of heavy saves costs much, and such saves write most pages anyway. So there may
 * be more of those, and more still in a version that takes several requests for its size alone.
 */
static size_t limit_for(const struct candidates *candidates, const struct version *base)
{
	uint64_t for_size = record_totals(base->manifest).bytes / (20 * MIB);
	return candidates->usual < HEAVY_SAVE ? gathering_limit(base)
					      : MOST_HEAVY_PACKS + (size_t)LESSER(for_size, 2);
}

/*
 * Takes the cheapest packs until few enough are left, and then goes on while the next one costs
 * less than all that has been taken. So a byte that is copied lands in a pack of at least twice
 * the cost, and is copied only a logarithmic number of times. Where each save writes much anyway,
 * old packs dwindle by themselves, and it is cheaper to take only the few that are nearly empty.
 */
static size_t count_worth_taking(const struct candidates *candidates, size_t limit)
{
	uint64_t spent = 0, bytes = 0, untouched = candidates->page_bytes;
	size_t taken = 0;
	for (; candidates->count >= limit && taken < candidates->count; taken++) {
		const struct pack *pack = candidates->items[taken].pack;
		uint64_t pages = page_cost(candidates, pack, untouched);
		bool is_enough = candidates->count - taken < limit;
		if (is_enough && spent <= candidates->usual / 2)
			break;
		bool is_needed = taken < 2 || !is_enough;
		bytes += GREATER(pack->presence.size, pack->wanted);
		if ((!is_needed && pack->wanted + pages >= spent) || bytes > MOST_GATHERED)
			break;
		spent += pack->wanted + pages;
		untouched -= pages;
	}
	return taken;
}

struct loading {
	struct gathering *gathering;
	const struct candidates *candidates;
	const struct dataset *dataset;
};

/* The frames are checked now, while the writer can still store a damaged pack's bytes anew. */
static struct error *load(size_t index, void *arg)
{
	const struct loading *loading = arg;
	struct pack *pack = loading->candidates->items[index].pack;
	struct gathered *gathered = &loading->gathering->items[index];
	gathered->withheld = pack->withheld;
	if (!pack_is_fit(pack) || pack->presence.size > LARGEST_GATHERED)
		return NULL;
	TRY(census_read_whole(loading->dataset, pack, &gathered->bytes, &gathered->toc));
	gathered->moved = memory_zeroed(gathered->toc.count, sizeof(struct range));
	return NULL;
}

struct error *gathering_choose(struct gathering *gathering, struct census *census,
			       const struct base *base)
{
	SCOPED(candidates_release) struct candidates candidates = { 0 };
	find_candidates(census, base, &candidates);
	size_t taken =
		count_worth_taking(&candidates, limit_for(&candidates, base->content->version));
	gathering->has_chosen = true;
	gathering->staying = candidates.count - taken;
	for (size_t i = 0; i < LESSER(taken, candidates.count); i++) {
		struct pack *pack = candidates.items[i].pack;
		pack->is_asked_for = pack->is_gathered = true;
		names_add(&gathering->names, pack->presence.name);
		ARRAY_PUSH(gathering, (struct gathered){ 0 });
	}
	TRY(census_look(census));
	return pool_for(taken, store_traits(census->dataset->store)->width, load,
			&(struct loading){ gathering, &candidates, census->dataset });
}

static struct gathered *find(const struct gathering *gathering, const struct range *range)
{
	uint32_t number = names_find(&gathering->names, range->object);
	struct gathered *gathered = number == NO_NAME ? NULL : &gathering->items[number];
	return gathered && gathered->toc.count ? gathered : NULL;
}

bool gathering_takes(const struct gathering *gathering, const struct extent *extent)
{
	return find(gathering, &extent->frames) || find(gathering, &extent->anchor);
}

/* A frame that several files share is copied once. */
static struct error *move_frame(struct gathered *from, const struct toc_entry *entry,
				struct packs *packs, struct range *out)
{
	struct range *moved = &from->moved[entry - from->toc.items];
	struct frame frame = { *entry, from->bytes.data + entry->offset, from->withheld,
			       .is_gathered = true };
	if (!moved->length)
		TRY(packs_add(packs, &frame, moved, &(uint32_t){ 0 }));
	*out = *moved;
	return NULL;
}

struct error *gathering_move(struct gathering *gathering, struct packs *packs,
			     const struct extent *extent, struct row *row)
{
	struct extent moved = *extent;
	size_t count;
	struct gathered *from = find(gathering, &extent->anchor);
	const struct toc_entry *entry =
		from ? toc_find(&from->toc, extent->anchor.offset, extent->anchor.length, &count)
		     : NULL;
	if (entry && count == 1)
		TRY(move_frame(from, entry, packs, &moved.anchor));

	from = find(gathering, &extent->frames);
	entry = from ? toc_find(&from->toc, extent->frames.offset, extent->frames.length, &count)
		     : NULL;
	if (!entry || toc_bytes_of(entry, count) != extent->size) {
		row_add(row, &moved);
		return NULL;
	}
	for (size_t i = 0; i < count; i++) {
		TRY(move_frame(from, &entry[i], packs, &moved.frames));
		moved.size = entry[i].size;
		moved.stands_alone = toc_extent(extent->frames.object, &entry[i]).stands_alone;
		row_add(row, &moved);
	}
	return NULL;
}

#include "core/layout/packed/resumed.h"

#include "core/layout/packed/census.h"

struct resuming {
	struct census census;
	struct buffer *handovers; /* for each pack */
};

static void resuming_release(struct resuming *resuming)
{
	for (size_t i = 0; resuming->handovers && i < resuming->census.count; i++)
		buffer_release(&resuming->handovers[i]);
	free(resuming->handovers);
	census_release(&resuming->census);
}

static struct error *find_packs(struct census *census, const struct layout_target *to)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	for (size_t i = 0; i < to->resumed->count; i++)
		TRY(error_ignore(presence_list_token(to->dataset, to->resumed->items[i], &names),
				 ERR_DENIED));
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		if (!str_ends_with(name, PACK_SUFFIX) || damage_covers_object(to->shunned, name) ||
		    strlen(name) >= sizeof(((struct range){ 0 }).object))
			continue;
		struct pack *pack = census_add_pack(census, name);
		pack->is_asked_for = true;
		/* Nobody has flushed the pack, so a power cut may have left holes in it. */
		pack->in_doubt = store_traits(to->dataset->store)->local;
	}
	TRY(census_look(census));
	return census_read(census);
}

static struct error *read_handover(size_t index, void *arg)
{
	const struct resuming *resuming = arg;
	const struct pack *pack = &resuming->census.items[index];
	if (!pack_is_fit(pack) || !pack->labelled)
		return NULL;
	return error_ignore(toc_read_handover(resuming->census.dataset, pack->presence.name,
					      &pack->toc, &resuming->handovers[index]),
			    ERR_NOT_FOUND);
}

static size_t count_deltas(const struct toc *toc)
{
	size_t count = 0;
	for (size_t i = 0; i < toc->count; i++)
		count += toc->items[i].age > 0;
	return count;
}

/* Any whole chunk with the digest of a delta's anchor has the anchor's bytes, and so will do. */
static void offer_pack(struct stock *stock, const struct pack *pack, struct span handover)
{
	const unsigned char *next = handover.data;
	unsigned withheld = *next++;
	/* If a repair has blanked out a delta, nothing tells which anchor belongs to which. */
	bool knows_anchors = handover.size == 1 + count_deltas(&pack->toc) * sizeof(struct sha256);
	uint32_t first = stock_add_toc(stock, stock_add_pack(stock, pack->presence.name),
				       &pack->toc, withheld);
	for (uint32_t number = first; number < first + pack->toc.count; number++) {
		struct chunk *chunk = &stock->items[number];
		struct sha256 digest;
		chunk->is_resumed = true;
		if (chunk->entry.age) {
			if (!knows_anchors)
				continue;
			memcpy(&digest, next, sizeof(digest));
			next += sizeof(digest);
			chunk->anchor = stock_find(stock, digest, withheld);
			if (chunk->anchor == NO_CHUNK || stock->items[chunk->anchor].entry.age)
				continue;
		}
		stock_offer(stock, number);
	}
}

struct error *resumed_offer(struct packs *packs)
{
	const struct layout_target *to = &packs->writer->to;
	SCOPED(resuming_release) struct resuming resuming = { { to->dataset } };
	const struct census *census = &resuming.census;
	if (!to->resumed || !to->resumed->count)
		return NULL;
	TRY(find_packs(&resuming.census, to));
	resuming.handovers = memory_zeroed(census->count, sizeof(struct buffer));
	TRY(pool_for(census->count, store_traits(to->dataset->store)->width, read_handover,
		     &resuming));
	for (size_t i = 0; i < census->count; i++) {
		if (!resuming.handovers[i].size)
			continue;
		offer_pack(packs->stock, &census->items[i], buffer_span(&resuming.handovers[i]));
		deposit_adopt(packs->deposit, census->items[i].presence.name);
	}
	return NULL;
}

void resumed_note_use(struct packs *packs, uint32_t number)
{
	if (!packs->writer->to.resumed)
		return;
	struct chunk chunk = stock_get(packs->stock, number);
	if (chunk.is_resumed)
		layout_note_resumed(packs->writer, stock_extent(packs->stock, number).frames.object,
				    chunk.entry.length);
}

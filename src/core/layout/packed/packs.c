#include "core/layout/packed/packs.h"

/* A write to disk returns as soon as the bytes are copied, so more threads would not help. */
#define SENT_ON_DISK 2
/* A stream may end at any time, so only this part of what it has brought may be on its way. */
#define PART_AT_RISK 8
#define SMALLEST_FULL_PACK (2 * MIB)
/* Up to so many bytes of deltas get no pack of their own, which would cost loads a request. */
#define MIXED_BYTES (128 * KIB)

void packs_start(struct packs *packs, struct layout_writer *writer, struct deposit *deposit,
		 struct stock *stock)
{
	unsigned most = store_traits(deposit->store)->local ? SENT_ON_DISK : MOST_PACKS_SENT;
	*packs = (struct packs){ writer, deposit, stock };
	packs->ring = RING_OVER(packs->slots, pool_busy_width(most, true));
}

static struct error *send_pack(void *arg)
{
	struct sent_pack *pack = arg;
	struct layout_writer *writer = pack->packs->writer;
	TRY(writer->to.may_write(writer->to.arg));
	TRY(deposit_put(pack->packs->deposit, pack->name, &pack->bytes, pack->withheld, true));
	if (pack->has_handover)
		layout_allow_resuming(writer);
	return NULL;
}

/*
 * How many bytes may be on their way, since a save that is cut off has to send those again. The
 * rest of the input is taken to shrink as much as the start has.
 */
static uint64_t most_at_risk(const struct packs *packs)
{
	if (!packs->read || packs->to_read < packs->read)
		return packs->added / PART_AT_RISK;
	double ratio = (double)packs->added / (double)packs->read;
	return ring_share_at_risk((uint64_t)((double)(packs->to_read - packs->read) * ratio));
}

static struct error *make_way(struct packs *packs, size_t size)
{
	struct ring *ring = &packs->ring;
	while (ring_busy(ring) == ring->width ||
	       (ring_busy(ring) >= 2 && packs->on_their_way + size > most_at_risk(packs))) {
		packs->on_their_way -= ((struct sent_pack *)ring_oldest(ring))->size;
		TRY(ring_land(ring));
	}
	return NULL;
}

/* Starts sending a pack. The next open pack takes over the memory of a pack that has been sent. */
static struct error *close_pack(struct packs *packs, struct open_pack *pack)
{
	TRY(make_way(packs, pack->bytes.size));
	struct sent_pack *slot = ring_next(&packs->ring);
	toc_pad(packs->deposit->dataset, &pack->toc, pack->name,
		packs->is_large ? toc_handover_size(pack->handover.size) : 0, &pack->bytes);
	if (packs->is_large)
		toc_add_handover(&pack->toc, buffer_span(&pack->handover), &pack->bytes);
	toc_encode(&pack->toc, pack->name, &pack->bytes);
	struct buffer spare = slot->bytes;
	free(slot->name);
	*slot = (struct sent_pack){ packs,	     TAKE(pack->name), pack->withheld,
				    packs->is_large, pack->bytes,      pack->bytes.size };
	packs->on_their_way += pack->bytes.size;
	ring_start(&packs->ring, send_pack);

	pack->bytes = spare;
	pack->toc.count = 0;
	buffer_clear(&pack->bytes);
	buffer_clear(&pack->handover);
	return NULL;
}

static size_t kind_of_privacy(unsigned withheld)
{
	if (withheld == WITHHELD_UNLESS_CHOSEN)
		return KINDS_OF_PRIVACY - 1;
	return (withheld & 070 ? 2U : 0U) + (withheld & 007 ? 1U : 0U);
}

static struct open_pack *pack_for(struct packs *packs, const struct frame *frame)
{
	bool is_apart = frame->entry.age && !frame->is_gathered && packs->deltas > MIXED_BYTES;
	return &packs->open[2 * kind_of_privacy(frame->withheld) + is_apart];
}

static bool has_room(const struct packs *packs, const struct open_pack *pack,
		     const struct frame *frame)
{
	size_t size = pack->bytes.size + frame->entry.length + toc_size(pack->toc.count + 1) +
		      toc_handover_size(pack->handover.size + sizeof(frame->anchor)) +
		      toc_label_size(pack->name);
	bool may_be_lost = !frame->is_gathered && pack->bytes.size >= SMALLEST_FULL_PACK &&
			   pack->bytes.size >= most_at_risk(packs) / 2;
	return size + PADDING_OVERHEAD <= object_largest(packs->deposit->dataset) && !may_be_lost;
}

/*
 * A trail can be followed only as far as all its chunks are stored. So a pack that fills slowly,
 * such as the one with a checkpoint's header, must not stay open until the end.
 */
static struct error *close_laggards(struct packs *packs)
{
	uint64_t most = GREATER(most_at_risk(packs), packs->added / PART_AT_RISK);
	for (size_t i = 0; packs->leaves_trail && i < COUNT_OF(packs->open); i++)
		if (packs->open[i].name && packs->added - packs->open[i].opened > most)
			TRY(close_pack(packs, &packs->open[i]));
	return NULL;
}

struct error *packs_add(struct packs *packs, const struct frame *frame, struct range *out,
			uint32_t *number)
{
	struct open_pack *pack = pack_for(packs, frame);
	struct toc_entry entry = frame->entry;
	if (pack->name && !has_room(packs, pack, frame)) {
		packs->is_large = true;
		TRY(close_pack(packs, pack));
		TRY(close_laggards(packs));
	}
	if (!pack->name) {
		pack->name = deposit_new_name(packs->deposit, "", PACK_SUFFIX);
		pack->number = stock_add_pack(packs->stock, pack->name);
		pack->withheld = frame->withheld;
		pack->opened = packs->added;
		buffer_reserve(&pack->bytes, MAX_PACK_SIZE);
		buffer_add(&pack->handover, &(uint8_t){ (uint8_t)frame->withheld }, 1);
		packs->count++;
	}
	entry.offset = (uint32_t)pack->bytes.size;
	buffer_add(&pack->bytes, frame->data, entry.length);
	if (entry.age)
		buffer_add(&pack->handover, &frame->anchor, sizeof(frame->anchor));
	ARRAY_PUSH(&pack->toc, entry);
	packs->added += entry.length;
	packs->deltas += entry.age && !frame->is_gathered ? entry.length : 0;
	*number = pack->number;
	*out = toc_extent(pack->name, &entry).frames;
	return NULL;
}

struct error *packs_close(struct packs *packs)
{
	for (size_t i = 0; i < COUNT_OF(packs->open); i++)
		if (packs->open[i].name)
			TRY(close_pack(packs, &packs->open[i]));
	return NULL;
}

struct error *packs_await(struct packs *packs)
{
	return ring_drain(&packs->ring);
}

void packs_release(struct packs *packs)
{
	error_free(packs_await(packs));
	for (size_t i = 0; i < packs->ring.width; i++) {
		free(packs->slots[i].name);
		buffer_release(&packs->slots[i].bytes);
	}
	for (size_t i = 0; i < COUNT_OF(packs->open); i++) {
		free(packs->open[i].name);
		buffer_release(&packs->open[i].bytes);
		buffer_release(&packs->open[i].handover);
		toc_release(&packs->open[i].toc);
	}
}

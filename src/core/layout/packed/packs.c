#include "core/layout/packed/packs.h"

/* A write to disk returns as soon as the bytes are copied. */
#define SENT_ON_DISK 2

void packs_start(struct packs *packs, const struct layout_target *to, struct deposit *deposit,
		 struct stock *stock)
{
	unsigned most = store_traits(deposit->store)->local ? SENT_ON_DISK : MOST_PACKS_SENT;
	*packs = (struct packs){ to, deposit, stock,
				 .ring = RING_OVER(packs->slots, pool_busy_width(most, true)) };
}

static struct error *send_pack(void *arg)
{
	const struct sent_pack *pack = arg;
	const struct layout_target *to = pack->packs->to;
	TRY(to->may_write(to->arg));
	return deposit_put(pack->packs->deposit, pack->name,
			   (struct span){ pack->bytes.data, pack->bytes.size }, pack->withheld,
			   true);
}

/* The next pack of this kind gets the memory of one that has been sent. */
static struct error *seal(struct packs *packs, struct open_pack *pack)
{
	if (ring_busy(&packs->ring) == packs->ring.width)
		TRY(ring_land(&packs->ring));
	struct sent_pack *slot = ring_next(&packs->ring);
	toc_encode(&pack->toc, pack->name, &pack->bytes);
	struct buffer spare = slot->bytes;
	free(slot->name);
	*slot = (struct sent_pack){ packs, TAKE(pack->name), pack->withheld, pack->bytes };
	ring_start(&packs->ring, send_pack);

	pack->bytes = spare;
	pack->toc.count = 0;
	buffer_clear(&pack->bytes);
	return NULL;
}

static struct open_pack *pack_for(struct packs *packs, const struct batch_item *item)
{
	bool is_delta = item->anchor != NO_CHUNK;
	if (item->withheld == WITHHELD_UNLESS_CHOSEN)
		return &packs->open[8 + is_delta];
	return &packs->open[(item->withheld & 070 ? 4 : 0) + (item->withheld & 007 ? 2 : 0) +
			    is_delta];
}

struct error *packs_add(struct packs *packs, const struct batch *batch,
			const struct batch_item *item)
{
	struct open_pack *pack = pack_for(packs, item);
	struct toc_entry entry = item->entry;
	if (pack->name && pack->bytes.size + entry.length + toc_size(pack->toc.count + 1) +
					  toc_label_size(pack->name) >
				  MAX_PACK_SIZE)
		TRY(seal(packs, pack));
	if (!pack->name) {
		pack->name = deposit_new_name(packs->deposit, "", PACK_SUFFIX);
		pack->number = stock_add_pack(packs->stock, pack->name);
		pack->withheld = item->withheld;
		buffer_reserve(&pack->bytes, MAX_PACK_SIZE);
	}
	entry.offset = (uint32_t)pack->bytes.size;
	buffer_add(&pack->bytes, batch->frames.data + item->entry.offset, entry.length);
	ARRAY_PUSH(&pack->toc, entry);
	stock_place(packs->stock, item->number, &entry, pack->number, item->anchor);
	return NULL;
}

struct error *packs_finish(struct packs *packs)
{
	for (size_t i = 0; i < COUNT_OF(packs->open); i++)
		if (packs->open[i].name)
			TRY(seal(packs, &packs->open[i]));
	return NULL;
}

struct error *packs_wait(struct packs *packs)
{
	return ring_drain(&packs->ring);
}

void packs_release(struct packs *packs)
{
	error_free(packs_wait(packs));
	for (size_t i = 0; i < packs->ring.width; i++) {
		free(packs->slots[i].name);
		buffer_release(&packs->slots[i].bytes);
	}
	for (size_t i = 0; i < COUNT_OF(packs->open); i++) {
		free(packs->open[i].name);
		buffer_release(&packs->open[i].bytes);
		toc_release(&packs->open[i].toc);
	}
}

/* Filling packs with frames, and sending each while the next is filled. For one thread. */
#pragma once

#include "base/ring.h"
#include "core/layout/layout.h"
#include "core/layout/packed/batch.h"
#include "core/pool/deposit.h"

#define MOST_PACKS_SENT 8

struct packs {
	const struct layout_target *to;
	struct deposit *deposit;
	struct stock *stock;

	/*
	 * Anchors outlive deltas, and private files are not for all to read, so each kind has its
	 * own.
	 */
	struct open_pack {
		uint32_t number;
		unsigned withheld;
		char *name;
		struct buffer bytes;
		struct toc toc;
	} open[10];

	struct sent_pack {
		const struct packs *packs;
		char *name;
		unsigned withheld;
		struct buffer bytes;
	} slots[MOST_PACKS_SENT];
	struct ring ring;
};

void packs_start(struct packs *packs, const struct layout_target *to, struct deposit *deposit,
		 struct stock *stock);
/* Notes in the stock where the item's frame has gone. */
struct error *packs_add(struct packs *packs, const struct batch *batch,
			const struct batch_item *item) MUST_USE;
/* Starts sending those that are not full. */
struct error *packs_finish(struct packs *packs) MUST_USE;
struct error *packs_wait(struct packs *packs) MUST_USE;
void packs_release(struct packs *packs);

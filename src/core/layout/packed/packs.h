/* Filling new packs with frames. One thread does that, while other threads send the full packs. */
#pragma once

#include "base/ring.h"
#include "core/layout/layout.h"
#include "core/layout/packed/row.h"
#include "core/layout/packed/stock.h"

#define MOST_PACKS_SENT 8
/* Closed to nobody, to others, to the group, or to both; and WITHHELD_UNLESS_CHOSEN. */
#define KINDS_OF_PRIVACY 5

struct packs {
	struct layout_writer *writer;
	struct deposit *deposit;
	struct stock *stock;
	/* For the caller to set: the bytes to read, if that is known, and those read so far. */
	uint64_t to_read, read;
	bool leaves_trail;   /* for the caller to set too */
	uint64_t added;	     /* the bytes of all frames */
	uint64_t deltas;     /* of those that are new deltas */
	bool is_large;	     /* a pack has become full */
	size_t on_their_way; /* the bytes of the packs that are being sent */
	size_t count;

	/* Anchors outlive deltas, and private files need private packs: so a pack for each kind. */
	struct open_pack {
		uint32_t number;
		unsigned withheld;
		uint64_t opened; /* what had been added before it */
		char *name;
		struct buffer bytes, handover;
		struct toc toc;
	} open[2 * KINDS_OF_PRIVACY];

	struct sent_pack {
		struct packs *packs;
		char *name;
		unsigned withheld;
		bool has_handover;
		struct buffer bytes;
		size_t size; /* before any encryption */
	} slots[MOST_PACKS_SENT];
	struct ring ring;
};

struct frame {
	struct toc_entry entry;
	const char *data;
	unsigned withheld;
	struct sha256 anchor; /* the digest of a delta's anchor, if that is known */
	bool is_gathered;
};

/* Borrows its arguments. `packs` must not move afterwards. */
void packs_start(struct packs *packs, struct layout_writer *writer, struct deposit *deposit,
		 struct stock *stock);
/* Gives where the frame will lie, and that pack's number in the stock. */
struct error *packs_add(struct packs *packs, const struct frame *frame, struct range *out,
			uint32_t *number) MUST_USE;
/* Starts sending the packs that are still open. packs_await() then waits for all. */
struct error *packs_close(struct packs *packs) MUST_USE;
struct error *packs_await(struct packs *packs) MUST_USE;
void packs_release(struct packs *packs);

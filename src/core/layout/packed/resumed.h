/* Taking up the packs of suspended saves, so that their chunks are not sent again. */
#pragma once

#include "core/layout/packed/packs.h"

/*
 * Offers the chunks of each pack that can be shown to be whole. The bases' chunks must be in the
 * stock by then, since a delta is offered only if its anchor is.
 */
struct error *resumed_offer(struct packs *packs) MUST_USE;
/* The new version names this chunk of the stock, which may be a suspended save's. */
void resumed_note_use(struct packs *packs, uint32_t number);

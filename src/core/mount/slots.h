/*
 * The blocks that a mount has in memory, within one budget. A block has its slot from the moment
 * that someone sets out to fetch it, so that others wait for it and do not ask the store again.
 * All calls are thread-safe.
 */
#pragma once

#include "base/hash.h"
#include "base/stream.h"

/* What all readers together should ask for before they need it. */
#define READ_AHEAD_BUDGET (48 * MIB)

struct slots;
struct slots *slots_new(void);
void slots_free(struct slots *slots);

/* These three give a slot that stays until slot_release(). */

/* If it `is_new`, the caller has to fill or fail it, and before waiting for any other slot. */
struct slot *slots_claim(struct slots *slots, struct sha256 key, size_t size, bool *is_new);
/* For reading ahead: a new slot, or NULL if the block has one or too much is on its way. */
struct slot *slots_claim_ahead(struct slots *slots, struct sha256 key, size_t size);
/* A slot that has its bytes, or NULL. */
struct slot *slots_find(struct slots *slots, struct sha256 key);
void slot_release(struct slot *slot);
/* Later calls will not find the block. */
void slots_remove(struct slots *slots, struct sha256 key);

/* Takes over the bytes. */
void slot_fill(struct slot *slot, char *bytes);
/* Those who wait get a copy of the error. If that is NULL, they have to try for themselves. */
void slot_fail(struct slot *slot, const struct error *err);
/* Waits until the slot is filled or failed. In the second case `out` has no data. */
struct error *slot_await(struct slot *slot, struct span *out) MUST_USE;

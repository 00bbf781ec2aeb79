/*
 * The blocks that a mount has in memory, within one budget. A block has its cell from the moment
 * that someone sets out to fetch it, so that others wait for it and do not ask the store again.
 * All calls are thread-safe.
 */
#pragma once

#include "base/hash.h"
#include "base/stream.h"

/* What all readers together should ask for before they need it. */
#define READ_AHEAD_BUDGET (48 * MIB)

struct cells;
struct cells *cells_new(void);
void cells_free(struct cells *cells);

/* These three give a cell that stays until cell_release(). */

/* If the cell `is_new`, the caller must fill or fail it before waiting for any other. */
struct cell *cells_claim(struct cells *cells, struct sha256 key, size_t size, bool *is_new);
/* For reading ahead: a new cell, or NULL if the block has one or too many cells are in use. */
struct cell *cells_claim_ahead(struct cells *cells, struct sha256 key, size_t size);
/* The block's cell and its bytes, or NULL if there is no cell or the bytes are on their way. */
struct cell *cells_find(struct cells *cells, struct sha256 key, struct span *out);
void cell_release(struct cell *cell);
/* Later calls will not find the block. */
void cells_remove(struct cells *cells, struct sha256 key);

/* Takes over the bytes. */
void cell_fill(struct cell *cell, char *bytes);
/* Those who wait get a copy of the error. If that is NULL, they have to try for themselves. */
void cell_fail(struct cell *cell, const struct error *err);
/* Waits until the cell is filled or failed. In the second case `out` has no data. */
struct error *cell_await(struct cell *cell, struct span *out) MUST_USE;

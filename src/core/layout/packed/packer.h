/*
 * Turning content into chunks in packs, in one pass. The caller's thread reads and cuts. Other
 * threads meanwhile hash and compress the earlier batches of chunks, and send the full packs.
 */
#pragma once

#include "core/layout/packed/survey.h"
#include "core/pool/deposit.h"

/* The packs that one writer fills, in one or more passes. Borrows its arguments. */
struct packs *packs_new(const struct layout_target *to, struct deposit *deposit,
			struct stock *stock);
/* Stores the chunks that the stock lacks, and places each file of the subset. */
struct error *packer_run(struct packs *packs, const struct survey *survey, struct content *content,
			 const struct subset *subset, struct placings *out) MUST_USE;
/* Starts sending the packs that are not full. packs_wait() waits until all have arrived. */
struct error *packs_finish(struct packs *packs) MUST_USE;
struct error *packs_wait(struct packs *packs) MUST_USE;
void packs_free(struct packs *packs);

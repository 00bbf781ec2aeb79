/*
 * Turning content into chunks in packs, in one pass. The caller's thread reads and cuts, and others
 * meanwhile hash and compress the batches before, and send the packs before those.
 */
#pragma once

#include "core/layout/packed/packs.h"
#include "core/layout/packed/survey.h"

/* Stores the chunks that the stock lacks, and places each file of the subset. */
struct error *packer_run(struct packs *packs, const struct survey *survey, struct content *content,
			 const struct subset *subset, struct placings *out) MUST_USE;

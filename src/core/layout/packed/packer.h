/*
 * Turning content into chunks in packs, in one pass. The caller's thread reads and cuts. Other
 * threads meanwhile hash and compress the earlier batches of chunks, and send the full packs.
 */
#pragma once

#include "core/layout/logbook.h"
#include "core/layout/packed/packs.h"
#include "core/layout/packed/survey.h"

/*
 * Stores the chunks that the stock lacks for the files in the subset, and gives each file a row of
 * extents. That row may be too long for an entry.
 */
struct error *packer_run(struct packs *packs, struct logbook *logbook, const struct survey *survey,
			 struct content *content, const struct subset *subset, struct placings *out)
	MUST_USE;

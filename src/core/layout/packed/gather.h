/*
 * Few packs, however long the history. Each save adds a pack, and one that is still wanted would be
 * named for ever. So a writer whose base has too many small packs copies the wanted frames of the
 * smallest into its own. That is an ordinary write: the old packs go with the old versions.
 */
#pragma once

#include "core/layout/packed/census.h"
#include "core/layout/packed/packs.h"

/*
 * A load or a save takes a request for each small pack, and a save that gathers them takes one for
 * most of the pages too. The fewer the packs, the more often each byte is copied.
 */
#define MOST_SMALL_PACKS 12
#define FEWEST_SMALL_PACKS 9
#define MOST_REQUESTS 22
#define MOST_HEAVY_PACKS 19

/* How many small packs a base may have before they are gathered, if its saves are light. */
size_t gathering_limit(const struct version *base);

struct gathering {
	struct gathered *items;
	size_t count, capacity;
	struct names names;
	bool has_chosen;
	size_t staying; /* how many of the base's small packs are not gathered */
};

void gathering_release(struct gathering *gathering);

/*
 * Chooses among the packs of a base, and checks those that it has chosen. A pack that turns out to
 * be damaged is left out, and the census says so.
 */
struct error *gathering_choose(struct gathering *gathering, struct census *census,
			       const struct base *base) MUST_USE;
/* If the extent lies in chosen packs, copies its frames. Adds the outcome to a row. */
struct error *gathering_move(struct gathering *gathering, struct packs *packs,
			     const struct extent *extent, struct row *row) MUST_USE;
/* Does the extent name a chosen pack? */
bool gathering_takes(const struct gathering *gathering, const struct extent *extent);

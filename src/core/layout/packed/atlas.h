/* An index of every chunk in the pool, from the packs' own tables, for when addresses are lost. */
#pragma once

#include "core/layout/mend.h"
#include "core/layout/packed/toc.h"

struct listed_pack {
	const char *name;
	const struct inventory_item *item;
	struct toc toc;
};

struct place_of_chunk {
	const struct listed_pack *pack;
	const struct toc_entry *entry;
};

struct atlas {
	const struct dataset *dataset;
	const char *lost; /* the page or list; its writer's own packs are the likeliest */
	const struct inventory *objects;
	struct {
		struct listed_pack *items;
		size_t count, capacity;
	} packs;
	struct place_of_chunk *items;
	size_t count, capacity;
	struct index by_digest, by_landmark;

	/* For tensors' chunks. A false match costs only time, so no item is compared. */
	struct {
		uint32_t *items;
		size_t count, capacity;
	} steps; /* each of their sizes, once */
	struct index by_step;
};

void atlas_release(struct atlas *atlas);
/* Reads the table of each pack among `objects`. A pack without a sound table is left out. */
struct error *atlas_read(struct atlas *atlas) MUST_USE;

/* The likeliest place of a chunk for an object that was written by the time `made`; or NULL. */
const struct place_of_chunk *atlas_find(const struct atlas *atlas, struct sha256 digest,
					int64_t made);
/* Is `place` likelier than `best`, which may be NULL? */
bool atlas_is_likelier(const struct atlas *atlas, const struct place_of_chunk *place,
		       const struct place_of_chunk *best, int64_t made);
/* False if no tensor has a chunk of that landmark and size. */
bool atlas_may_have_step(const struct atlas *atlas, uint64_t landmark, size_t size);

struct range atlas_range(const struct place_of_chunk *place);
/* It is no error if the object is missing or damaged: `out` then lacks the bytes. */
struct error *atlas_read_range(const struct atlas *atlas, struct range range, struct buffer *out)
	MUST_USE;

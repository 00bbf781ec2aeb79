/*
 * The chunks of the spares that no packed version has. The anchor of a file that was moved, or
 * copied and edited, may be any of them. A spare is read only when those before it have not served,
 * and then once for all anchors.
 */
#pragma once

#include "core/layout/packed/codec.h"
#include "core/layout/packed/toc.h"
#include "core/layout/spares.h"

/* Zeroed but for its dataset, it is empty. */
struct catalogue {
	const struct dataset *dataset; /* whose way of cutting counts */
	struct catalogued *items;
	size_t count, capacity;
	struct index by_digest, by_length;
	size_t lot, file; /* the next to be read */
	json_t *seen;	  /* the hashes of the files that need no reading */
};

struct chunk_query {
	const struct sha256 *digest; /* or NULL if it is not known, and then the length must do */
	uint32_t length;	     /* of its frame */
	/* Is shown each candidate, and sets `found` to end the search. */
	struct error *(*consider)(struct span bytes, void *arg, bool *found);
	void *arg;
};

struct error *catalogue_search(struct catalogue *catalogue, struct spares *spares,
			       struct codec *codec, const struct chunk_query *query) MUST_USE;
void catalogue_release(struct catalogue *catalogue);

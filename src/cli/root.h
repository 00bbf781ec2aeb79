/* Commands that take -r: finding their datasets, and offering them to a command's other half. */
#pragma once

#include "cli/offer.h"
#include "core/dataset/discover.h"

/* Finds the dataset that the first operand names or, if `recursive`, all datasets under it. */
struct error *root_open(const struct cmdline *line, bool recursive, struct members *out) MUST_USE;
/*
 * Visits the same datasets one by one, for a command that can do without some of them: unlike
 * root_open(), this goes on past a directory that cannot be listed.
 */
struct error *root_stream(const struct cmdline *line, bool recursive, discover_fn *visit, void *arg)
	MUST_USE;

struct root_request {
	bool recursive;			   /* as for root_open() */
	const struct selector *selector;   /* NULL to choose no versions */
	const struct selection *selection; /* NULL if the other half lists the files */
	bool vouches;			   /* as in struct members */
};

/* Offers the datasets as `members`. The other half asks for their data with struct question. */
struct error *offer_root(const struct cmdline *line, struct root_request request, struct offer *out)
	MUST_USE;

/* A member of an offer, as the other half sees it. */
struct offered {
	struct offer *root;
	size_t number;
	const char *key, *version;
	json_t *printed; /* an array: for each line of output, a version's name or an object */
};

struct error *offered_ask(const struct offered *member, struct question question,
			  struct answer *out) MUST_USE;

typedef struct error *offered_fn(const struct cmdline *line, const struct offered *member);
/* Visits as members_each_outer_first() does, and then prints in order. `keyed` adds the keys. */
struct error *offered_each(const struct cmdline *line, struct offer *root, bool keyed,
			   offered_fn *visit) MUST_USE;

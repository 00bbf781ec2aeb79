/*
 * An offer of several datasets, or of several versions of one. Its facts have "members": each with
 * its "key" below the root and, if one was chosen, its "version". A question names a "member" by
 * its place there, and has one of these:
 *
 *   "version"  for that version, with the offer's selection or "only" some paths; with "closed",
 *              only if mirror_check_closed() passes
 *   "survey"   for facts as mirror_survey() gives them, for what was "missed"
 *   "known"    for facts as mirror_read_tags() gives them
 */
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
	bool recursive; /* otherwise the one member is the dataset that the first operand names */
	const struct selector *selector; /* NULL to choose no versions */
	const struct selection
		*selection;  /* NULL to leave the listing of files to the other half */
	bool names_left_out; /* see discover_for_copy() */
};

struct error *offer_root(const struct cmdline *line, struct root_request request, struct offer *out)
	MUST_USE;

/* The other half. */

struct offered {
	struct offer *root;
	size_t number;
	const char *key; /* has been checked, so it cannot lead out of a directory */
	const char *version;
	json_t *printed; /* an array: for each line of output, a version's name or an object */
};

/* Takes the question's reference, and adds the member to it. */
struct error *offered_ask(const struct offered *member, json_t *question, struct offer *out)
	MUST_USE;

typedef struct error *offered_fn(const struct cmdline *line, const struct offered *member);
/* Visits each, going on past failures, and then prints in order. `keyed` puts keys in front. */
struct error *offered_each(const struct cmdline *line, struct offer *root, bool keyed,
			   offered_fn *visit) MUST_USE;

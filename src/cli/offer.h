/* Data that one half of a command hands to the other: a stream of bytes, or content. */
#pragma once

#include "cli/args.h"
#include "core/write/restore.h"

struct offer {
	struct source *stream;
	struct content *content;
	char *label;	     /* for messages */
	json_t *version;     /* if the content is a version: its object, as --json prints it */
	struct store *store; /* where the data lies, if that is known on this host */

	unsigned withheld; /* by the file that the stream is read from */
	/* If the content is a version: as holdings_include(), wherever its dataset is. */
	struct error *(*dataset_holds)(void *arg, struct filelist *files, bool *out);
	void *arg;

	/* What those above borrow. */
	struct dataset *dataset;
	struct version chosen;
};

/* The version that the options choose, from the dataset that the first operand names. */
struct error *offer_version(struct args *args, struct offer *out) MUST_USE;
/* The same, for data that stays in that dataset. */
struct error *offer_version_at_home(struct args *args, struct offer *out) MUST_USE;
/* The same offer as a version to publish. Borrows from it. */
struct error *offer_promotion(const struct offer *offer, struct promotion *out) MUST_USE;
void offer_release(struct offer *offer);

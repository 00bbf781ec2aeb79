/* Data that one half of a command hands to the other: a stream of bytes, or content. */
#pragma once

#include "cli/cmdline.h"
#include "core/content/content.h"
#include "core/read/resolve.h"

struct offer {
	struct source *stream;
	struct content *content;
	char *label;	  /* for messages */
	json_t *original; /* if the content is a version: see restore_describe() */
	json_t *printed;  /* and what --json prints for it, if that was asked for */

	struct store *store; /* where the data lies, if that is known on this host */

	unsigned withheld; /* by the file that the stream is read from */
	/* If the content is a version: as holdings_include(), wherever its dataset is. */
	struct error *(*dataset_holds)(void *arg, struct filelist *files, bool *out);
	void *arg;

	/* What those above borrow. */
	struct dataset *dataset;
	struct version chosen;
};

/* A version of the dataset that the first operand names. */
struct error *offer_version(const struct cmdline *line, const struct selector *selector,
			    struct offer *out) MUST_USE;
/* Follows that. With no patterns to `include`, all files are offered. */
struct error *offer_files(struct offer *offer, const struct strlist *include) MUST_USE;
void offer_release(struct offer *offer);

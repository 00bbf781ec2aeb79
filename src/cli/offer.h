/* Data that one half of a command hands to the other: a stream of bytes, or content. */
#pragma once

#include "cli/cmdline.h"
#include "core/content/content.h"
#include "core/local/saving.h"
#include "core/read/resolve.h"
#include "core/read/root.h"

struct offer {
	struct source *stream;
	struct content *content;
	struct subset wanted; /* the files whose bytes the other host has asked for */
	char *label;	      /* for messages */
	json_t *original;     /* if the content is a version: see restore_describe() */
	json_t *printed;      /* and what --json prints for it, if that was asked for */

	struct store *store; /* where the data lies, if that is known on this host */

	unsigned withheld; /* by the file that the stream is read from */
	/* If the content is a version: as holdings_drop_stored(), wherever its dataset is. */
	struct error *(*drop_stored)(void *arg, struct filelist *files, const char *likely);
	void *arg;
	/* Of that dataset; or, if a folder is offered to another host, of the dataset there. */
	struct informant informant;
	const struct basis *basis; /* if it is a folder or a file that has a baseline */
	/* From the other half: the "version" that was made of it, and the rest of struct saved. */
	json_t *receipt;
	struct error *late_failure; /* of the command's `conclude`, for the exit status */

	/*
	 * An offer of many things has `facts` that tell of them. The other half asks for one at a
	 * time, or for several at once if it is on this host. See root.h.
	 */
	json_t *facts;
	struct error *(*ask)(struct offer *, const json_t *question, struct offer *answer);
	bool is_far;
	struct offer *answer; /* the last one that has gone to another host */

	/* What those above borrow. */
	const struct cmdline *line;
	struct members members;
	const struct selection *selection;
	struct dataset *dataset;
	struct version chosen; /* or the one that was made, if that was on this host */
	struct saving saving;
};

/* A version of the dataset that the first operand names. */
struct error *offer_version(const struct cmdline *line, const struct selector *selector,
			    struct offer *out) MUST_USE;

/* The same for a dataset that is open. */
struct error *offer_version_of(const struct cmdline *line, const struct dataset *dataset,
			       const struct selector *selector, struct offer *out) MUST_USE;
/* Adds the selected files to an offer that one of those two has made. */
struct error *offer_files(struct offer *offer, const struct selection *selection) MUST_USE;
/* Fails if it has no content, as an offer from another host may not. */
struct error *offer_check_files(const struct offer *offer) MUST_USE;
/* What a folder's baseline calls the dataset at `key` below the first operand. Sends no request. */
struct error *offer_dataset_id(const struct cmdline *line, const char *key, char **out) MUST_USE;
/* That dataset's name, under which it is loaded by default. */
struct error *offer_dataset_name(const struct cmdline *line, char **out) MUST_USE;
/* Checks an operand that is a place on local disk, and takes file:// off it. */
struct error *offer_check_local(struct cmdline *line, const char *what) MUST_USE;
void offer_release(struct offer *offer);

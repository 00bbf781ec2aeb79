/*
 * The data that one half of a command hands to the other, which may be on another host. An offer
 * has a stream, or content, or `members` about which the other half then asks questions.
 */
#pragma once

#include "cli/cmdline.h"
#include "core/content/diff.h"
#include "core/local/saving.h"
#include "core/mirror/overview.h"
#include "core/read/root.h"
#include "core/write/restore.h"

enum question_kind {
	ASK_VERSION,	    /* the version, with the files of the offer's selection */
	ASK_CLOSED_VERSION, /* as ASK_VERSION, if mirror_check_closed() passes */
	ASK_PATHS,	    /* the version, with only the files in `names` */
	ASK_OVERVIEW,	    /* overview_take(), with `names` as the missed versions */
	ASK_TAGS,	    /* source_tags_read(), with `names` as the known keys */
};

struct question {
	enum question_kind kind;
	const char *version;
	const struct strlist *names; /* sorted; or NULL, if the kind takes none */
	size_t member;		     /* an index into the offer's members */
};

/* The files that differ between two versions. Each pair has the old side first. */
struct patch {
	char *versions[2];
	bool is_encrypted;
	struct patch_file {
		enum change change;
		char *path;
		bool is_dir;
		uint64_t sizes[2]; /* SIZE_UNKNOWN where a side has no such file */
	} * items;
	size_t count, capacity;
};

/* What the accepting half of a save tells the offering half, for struct saved. */
struct receipt {
	char *version; /* NULL if no version was made */
	char *parent;
	bool is_latest;
	struct strlist replaced;
};

struct answer;

struct offer {
	struct source *stream;
	unsigned withheld; /* by the file that the stream is read from */
	struct content *content;
	struct subset wanted; /* the files whose bytes the other host has asked for */
	json_t *offsets;      /* by path: how much of a file the other host has; or NULL */
	char *label;	      /* for messages */
	struct store *store;  /* where the data lies, if that is on this host */

	/* If the content is a version. */
	struct original original;
	char *newest;	 /* the dataset's latest version, if the line `passes_over` */
	json_t *printed; /* what --json prints for the version, if --json was given */
	json_t *lost;	 /* in a salvage: as in salvage.h */
	/* As holdings_drop_stored(), on whichever host the dataset is. */
	struct error *(*drop_stored)(void *arg, struct filelist *files, const char *likely);
	void *arg;
	/* Knows the version's dataset or, in a save through ssh, the dataset that is saved to. */
	struct informant informant;

	/* If the data is being saved. */
	const struct basis *basis; /* NULL unless the source has a baseline */
	struct receipt receipt;
	struct error *late_failure; /* from the command's `conclude`, for the exit status */

	/* If datasets are offered, as in root.h. */
	struct members members;
	struct patch patch; /* for diff --patch */
	struct error *(*ask)(struct offer *, const struct question *, struct answer *out);
	bool is_far;	       /* on another host, which takes one question at a time */
	struct answer *answer; /* the last answer that was sent to another host */
	size_t last_asked;     /* the member that it was about */

	/* What the fields above borrow. */
	const struct cmdline *line;
	const struct selection *selection;
	struct dataset *dataset;
	struct version chosen; /* after a save on this host: the version that was made */
	struct saving saving;
};

/* The kind of the question says which field is filled in. */
struct answer {
	struct offer offer;
	struct overview overview;
	struct source_tags tags;
};

/* Offers a version of the dataset that the first operand names, as yet without its files. */
struct error *offer_version(const struct cmdline *line, const struct selector *selector,
			    struct offer *out) MUST_USE;
/* As offer_version(), for a dataset that is open. */
struct error *offer_version_of(const struct cmdline *line, const struct dataset *dataset,
			       const struct selector *selector, struct offer *out) MUST_USE;
/* Adds the selected files to the offer of a version. */
struct error *offer_files(struct offer *offer, const struct selection *selection) MUST_USE;
/* Fails if the offer has no content, since another host cannot be trusted to send any. */
struct error *offer_check_files(const struct offer *offer) MUST_USE;
/* What a folder's baseline calls the dataset at `key` below the first operand. Sends no request. */
struct error *offer_dataset_id(const struct cmdline *line, const char *key, char **out) MUST_USE;
/* The name of the first operand's dataset, under which a load puts it by default. */
struct error *offer_dataset_name(const struct cmdline *line, char **out) MUST_USE;
/* Checks that the second operand is a local path, and strips file:// from it. */
struct error *offer_check_local(struct cmdline *line, const char *what) MUST_USE;
void offer_release(struct offer *offer);
void answer_release(struct answer *answer);

/* A save from the side of its source: what that holds, and the baseline that it has afterwards. */
#pragma once

#include "core/content/transfer.h"
#include "core/local/baseline.h"
#include "core/local/basis.h"
#include "core/local/changes.h"

struct saving_request {
	struct placement placement;
	const struct strlist *excludes;
	bool reads_all;
	bool appends, overwrites;
	struct store *dataset;	    /* or the job; NULL if it is on another host */
	const char *dataset_id;	    /* NULL if the source becomes no version by itself */
	struct informant informant; /* if there is a `dataset_id` */
	bool force;
};

struct saving {
	struct changes changes;
	struct unmatched *unmatched; /* which the changes borrow */
	struct basis basis;

	char *folder;	  /* that has the baseline: the source, or the one that it is a part of */
	char *dataset_id; /* NULL unless there can be a baseline */
	struct baseline baseline;
	bool merges;
	struct placings placings; /* where the save has put the files, if that was on this host */
};

struct error *saving_begin(struct store *source, const struct store_info *top,
			   const struct saving_request *request, struct saving *out) MUST_USE;

struct saved {
	const char *version, *parent; /* NULL if there is none */
	bool is_latest;
	const struct strlist *replaced; /* the partitions, sorted */
	struct version *details;	/* or NULL, if it is on another host */
};

/* `err` is how the save has ended. */
void saving_end(struct saving *saving, struct saved saved, const struct error *err);
void saving_release(struct saving *saving);

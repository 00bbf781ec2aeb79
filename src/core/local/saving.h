/* A save from the side of its source: what the source holds, and its baseline afterwards. */
#pragma once

#include "core/content/transfer.h"
#include "core/local/baseline.h"
#include "core/local/changes.h"

struct saving_request {
	struct placement placement;
	const struct strlist *excludes;
	bool reads_all;
	bool appends, overwrites;
	struct store *dataset;	    /* or the job's store; NULL if it is on another host */
	const char *dataset_id;	    /* NULL if the source becomes no version by itself */
	struct informant informant; /* if there is a `dataset_id` */
	bool force;
	const char *typed_location; /* the dataset's, if the user has named it on this host */
};

struct saving {
	struct changes changes;
	struct unmatched *unmatched; /* `changes` borrows it */
	struct basis basis;

	char *folder;	  /* the baseline's folder: the source, or a folder that holds the source */
	char *dataset_id; /* NULL unless there can be a baseline */
	char *location;	  /* for a loaded folder whose dataset the cache could not open yet */
	struct baseline baseline;
	bool merges;
	struct placings placings; /* where the save has put the files, if known on this host */
};

struct error *saving_begin(struct store *source, const struct store_info *top,
			   const struct saving_request *request, struct saving *out) MUST_USE;

/*
 * Fails for a SQLite database that is not whole. `journaled` comes from sqlite_note_entry(), and
 * may name entries that the source leaves out.
 */
struct error *saving_check_databases(const struct content *source, const struct strlist *journaled)
	MUST_USE;

struct saved {
	const char *version, *parent; /* either may be NULL */
	bool is_latest;
	const struct strlist *replaced; /* the partitions, sorted */
	struct version *details;	/* NULL if the dataset is on another host */
};

/* `err` is how the save has ended. */
void saving_end(struct saving *saving, struct saved saved, const struct error *err);
void saving_release(struct saving *saving);

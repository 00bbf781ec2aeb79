/*
 * Bringing a dataset's Delta Lake log up to date. The log is derived, and never decides anything:
 * read its head, read the latest version, create the next number if absent, and start again if
 * that was taken. Anyone may do so at any time. A log that dsver did not start is left alone.
 *
 * Whether there is a log shows in the listings that find versions (`may_have_delta_log`), so none
 * of these calls makes a request in a dataset that has no log.
 */
#pragma once

#include "core/delta/change.h"

enum delta_wish {
	DELTA_KEEP,
	DELTA_START,
	DELTA_REMOVE
};

/* Zeroed but for the two datasets and the wish. */
struct delta_update {
	struct delta_log log;
	struct footers footers;
	enum delta_wish wish;
	bool is_open;	  /* `log` has been read */
	bool must_commit; /* even if the head is right: see delta_fence() */
	bool must_close;  /* the log is wrong, and is to be begun again */
	bool has_started; /* this update has created the log */

	/* From a writer: its new version, which it still claims, and the version before. */
	const struct version *own, *parent;
	struct delta_change prepared; /* from the head in `log` to `own`, if it has metadata */
};

static inline struct delta_update delta_update_for(struct dataset *dataset, enum delta_wish wish)
{
	return (struct delta_update){ { dataset }, { dataset }, wish };
}

void delta_update_release(struct delta_update *update);
/* Will there be a log of ours? Fails if one is to be started where another program has its own. */
struct error *delta_update_is_due(struct delta_update *update, bool *out) MUST_USE;
/*
 * If Delta cannot describe the latest version, this closes the table, so that readers fail, and
 * warns. With DELTA_START that is an error.
 */
struct error *delta_update_run(struct delta_update *update) MUST_USE;

/* As delta_update_run(), for a caller that has prepared no change. */
struct error *delta_update(struct dataset *dataset, enum delta_wish wish) MUST_USE;

/*
 * For a collector that knows its garbage. Makes a commit in any case, so that a slow writer that
 * has read an older version finds its number taken. No head can then name the garbage.
 */
struct error *delta_fence(struct dataset *dataset) MUST_USE;
/* Ends a prune: updates the log, and drops its commits up to the last whose version has gone. */
struct error *delta_forget_pruned(struct dataset *dataset) MUST_USE;

/* The latest version with its list, or VERSION_GONE. */
struct error *delta_find_latest(struct dataset *dataset, struct version *out) MUST_USE;

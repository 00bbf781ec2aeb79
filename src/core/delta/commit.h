/*
 * One commit of a Delta log. Its first line, the commitInfo, holds all that the next writer needs,
 * so that an append reads one small file however large the table is. dsver-format(5) has the
 * fields.
 */
#pragma once

#include "core/delta/files.h"
#include "core/version/version.h"

#define NO_COMMIT ((int64_t)-1)
/* A commit repeats the changes since the last checkpoint, unless there are more than this. */
#define MOST_REPEATED_CHANGES 1000

/* The table as a commit leaves it. Zeroed, it is the table before the first commit. */
struct delta_commit {
	char *version, *token;	     /* of its manifest; both NULL if the table is closed */
	json_t *protocol, *metadata; /* the bodies of the actions that are in force */
	struct delta_digest digest;
	unsigned withheld;     /* by any of its files */
	bool wants_checkpoint; /* at once, and not only in its turn */
	bool has_recent;
	int64_t base;		   /* if so: the number of a checkpoint, or NO_COMMIT */
	struct delta_files recent; /* and the changes since then, with the commit's own */
};

void delta_commit_release(struct delta_commit *commit);
bool delta_commit_names(const struct delta_commit *commit, const struct version *version);

/* A closed table has no files, and a reader feature that no reader has. */
static inline bool delta_commit_is_closed(const struct delta_commit *commit)
{
	return commit->metadata && !commit->version;
}

json_t *delta_protocol(bool needs_ntz);
/* The body of a metaData action for the table that `before` has, yet to get its schema. */
json_t *delta_metadata_after(const struct delta_commit *before);
/* Fills a zeroed commit. */
void delta_commit_close(const struct delta_commit *before, struct delta_commit *out);

struct error *delta_commit_encode(const struct delta_commit *commit,
				  const struct delta_commit *before,
				  const struct delta_files *changes, struct buffer *out) MUST_USE;
/*
 * `text` is the start of a file of that size, with at least its first line, and is checked as far
 * as it goes. ERR_DAMAGED unless dsver wrote it so. `is_ours` tells whether it has dsver's field.
 */
struct error *delta_commit_decode(const struct buffer *text, uint64_t size, bool *is_ours,
				  struct delta_commit *out) MUST_USE;

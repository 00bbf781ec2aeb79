/* What an update is to do with each file: a comparison of three sides, which touches none. */
#pragma once

#include "core/local/baseline.h"

struct update_sides {
	struct filelist *local;	 /* the folder as it is, with its directories */
	struct filelist *wanted; /* the version, where what is not selected is excluded */
	const struct baseline *baseline;
	struct sieve *sieve; /* for that selection */
	bool force;
};

/* Can what is at this path in the folder, or below it, make any difference? */
bool update_concerns(const struct update_sides *sides, const char *path);
/* These two spare the files whose hashes the plan can do without. */
void update_spare_local(const struct update_sides *sides);
void update_spare_wanted(const struct update_sides *sides);
/* Is it what the version has there, or something that dsver has put there? */
bool update_recognizes(const struct update_sides *sides, const struct file *local);

enum action {
	ACTION_KEEP,
	ACTION_KEEP_EDIT,
	ACTION_SET_MODE,
	ACTION_REPLACE,
	ACTION_REMOVE
};

struct update_plan {
	/* For each local entry. A directory is removed only if it is empty by then. */
	enum action *actions;
	bool *fetches;		  /* for each wanted one */
	struct strlist conflicts; /* the user's own files that the plan replaces or removes */
	struct totals fetched;
	size_t removed, kept_edits;
	struct strlist restored; /* the files that the user has deleted, and that come back */
	bool changes_files;
};

/*
 * A linked directory that the plan would write to becomes a mere link in `local`, and is in the
 * way.
 */
void update_plan(const struct update_sides *sides, struct update_plan *out);
void update_plan_release(struct update_plan *plan);

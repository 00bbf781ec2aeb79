/* What an update is to do with each file, found by comparing the folder, baseline and version. */
#pragma once

#include "core/content/diff.h"
#include "core/local/baseline.h"
#include "core/local/destination.h"

/* `base`, `others` and `wanted` have only what lies in the part that is updated. */
struct update_sides {
	struct filelist *local;	 /* the folder as it is, with its directories */
	struct filelist *base;	 /* the baseline's files */
	struct filelist *others; /* what else dsver may have put there; as in struct baseline */
	struct filelist *wanted; /* the version */
	bool force;
	bool becomes_file; /* the folder itself is in the way of a version that is one file */
};

/* Can the folder's entry at this path, or any entry below it, affect the plan? */
bool update_concerns(const struct update_sides *sides, const char *path);

/* Hashes the files that the plan has to compare, in the folder and in the version. */
struct error *update_hash_sides(const struct update_sides *sides, struct content *local,
				struct content *version) MUST_USE;

/*
 * For a folder whose last load was from another dataset: adds that load's files to `others`, so
 * that the version may replace them. A pin removes them too, since its folder holds nothing else.
 */
struct error *update_take_over(const struct update_sides *sides, const char *folder,
			       const struct destination *to, const struct filelist *version)
	MUST_USE;
/*
 * Does without a baseline. A local file in the scope joins `others` if some version has it under
 * the same path, since replacing it loses nothing. `unknown` gets the files that nothing accounts
 * for, which count as the user's.
 */
struct error *update_guess(const struct update_sides *sides, struct content *local,
			   const struct destination *to, const struct scope *scope,
			   struct strlist *unknown) MUST_USE;

enum action {
	ACTION_KEEP,
	ACTION_KEEP_EDIT,
	ACTION_SET_MODE,
	ACTION_REPLACE,
	ACTION_REMOVE
};

struct update_plan {
	/* For each entry of `local`. A directory is removed only if it is empty by then. */
	enum action *actions;
	bool *fetches; /* for each entry of `wanted` */
	/* The paths, sorted, at which the plan would undo a change of the user's. */
	struct strlist conflicts;
	struct strlist added;	/* the conflicts whose file was never the dataset's */
	struct filelist doomed; /* the files that go, and that dsver had put there */
	struct totals fetched;
	size_t removed, kept_edits;
	bool changes_files;
};

/*
 * Changes the sides. A file that the user has deleted, and that stays deleted, leaves `wanted`. A
 * linked directory that the plan would write to becomes a mere link in `local`, and is in the way.
 */
void update_plan(const struct update_sides *sides, struct update_plan *out);
void update_plan_release(struct update_plan *plan);

/* What the plan does at a path: to the folder's entry, and with the version's. */
enum action update_action(const struct update_sides *sides, const struct update_plan *plan,
			  const char *path);
bool update_fetches(const struct update_sides *sides, const struct update_plan *plan,
		    const char *path);

/* A directory is as private as all its files say, including those that an update leaves out. */
struct whole_sides {
	const struct content *version;
	const struct baseline *baseline;
	bool is_other_version; /* than the baseline's */
};

/*
 * Lists the entries that stay in the folder and are to withhold more. As with any other edit, what
 * the user has opened up stays so while the version brings nothing new. `out` borrows the paths.
 */
void update_find_too_open(const struct update_sides *sides, const struct update_plan *plan,
			  const struct whole_sides *whole, struct filelist *out);
/* Visits what the plan would change, in order of path. */
void update_plan_visit(const struct update_sides *sides, const struct update_plan *plan,
		       diff_fn *visit, void *arg);

/* Joins paths for a message, and cuts a long list short. */
char *update_list_paths(const struct strlist *paths);

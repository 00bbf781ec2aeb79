/* Which files a new version will have, and whether it may replace the parent with those files. */
#pragma once

#include "core/write/publish.h"

struct lineup {
	struct dataset *dataset;
	const struct publish_options *options;
	struct content *content; /* the new files; in a restore, NULL until they are needed */
	struct version parent;	 /* the latest version; VERSION_GONE if there is none */
	struct content *old;	 /* the parent's files, if the parent is the base; borrowed */

	bool is_made;
	struct subset kept;	/* in a merge: the parent's listed files that stay */
	struct filelist merged; /* see lineup_files() */
};

static inline bool lineup_has_parent(const struct lineup *lineup)
{
	return lineup->parent.state == VERSION_VISIBLE;
}

/* Is the content known well enough to be compared with the parent? A stream is, once it is read. */
static inline bool lineup_can_compare(const struct lineup *lineup)
{
	return lineup->content && lineup->content->listed && content_can_hash(lineup->content);
}

void lineup_release(struct lineup *lineup);

/*
 * Decides what is kept of the parent, or refuses, and gives the result its totals and partitions.
 * Does nothing before the content is listed, and nothing a second time.
 */
struct error *lineup_make(struct lineup *lineup, bool may_be_empty, struct publish_result *result)
	MUST_USE;
/* The new version's list as it stands. It is valid until the next call. */
struct error *lineup_files(struct lineup *lineup, const struct filelist **out) MUST_USE;
/* Gives the manifest the new version's list, once the new and the kept files have been placed. */
struct error *lineup_place(struct lineup *lineup, const struct placing *fresh,
			   const struct placing *kept, struct record *manifest) MUST_USE;

/* Refuses a version of so many bytes if it has shrunk too much. */
struct error *lineup_check_shrink(struct lineup *lineup, uint64_t bytes) MUST_USE;
/* Fills in the result's `changed`. */
struct error *lineup_list_changes(struct lineup *lineup, struct publish_result *result) MUST_USE;
/* Would the version be the same as its parent, going by sizes or by hashes too? */
struct error *lineup_matches_parent(struct lineup *lineup, bool by_hash, bool *out) MUST_USE;

/*
 * Refuses a save that would undo somebody's work, unless it is forced. Follows lineup_make(). Sets
 * `is_stale` if the cause is a later version.
 */
struct error *lineup_check_stale(struct lineup *lineup, bool *is_stale) MUST_USE;
/* The newest version that is an edit of a loaded folder, up to the new one itself; or NULL. */
const char *lineup_last_edit(const struct lineup *lineup, const char *name,
			     const struct filelist *files);

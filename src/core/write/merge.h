/*
 * Which of the parent's files a derived commit keeps. A partition is a directory that holds data
 * files; its name is literal bytes. Files that engines hide from readers, whose names start with
 * _ or a dot, belong to no partition of their own.
 */
#pragma once

#include "core/dataset/pages.h"

enum merge_mode {
	MERGE_NONE,
	MERGE_APPEND,
	MERGE_PARTITIONS,
	MERGE_PART /* the new files replace the part of the parent that their folder stands for */
};

/* Partitions, by what happens to them. A partition that is appended to counts as added. */
struct partition_plan {
	struct strlist replaced, added, kept;
};

/*
 * Gives the files of `parent` that `fresh` leaves, or refuses the combination. Both are sorted.
 * `named` are the only partitions that may be replaced, if there are any. With `may_repeat`, an
 * append may bring a path that is there, and the caller sees that it has the same bytes.
 *
 * The parent may be listed only as far as merge_want_pages() says. The first paths of its other
 * pages then serve as samples of the table's shape, and the plan is incomplete.
 */
struct error *partition_merge(const struct filelist *parent, const struct pages *pages,
			      const struct filelist *fresh, enum merge_mode mode,
			      const struct strlist *named, bool may_repeat, struct subset *kept,
			      struct partition_plan *out) MUST_USE;
/* Wants the pages of the parent that the merge changes, or has to see for its checks. */
void merge_want_pages(struct pages *pages, const struct filelist *fresh, enum merge_mode mode,
		      const struct strlist *named);
struct error *partition_path_taken(const struct file *file);
void partition_plan_release(struct partition_plan *plan);

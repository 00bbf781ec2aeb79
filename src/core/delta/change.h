/*
 * Working out the commit that takes a log from its head to a version. Only the pages that differ
 * are read, and only the footers of new files.
 *
 * What Delta cannot describe is ERR_UNSUPPORTED. ERR_STOP says that the log no longer tells which
 * files its head has, so that nothing can build on it.
 */
#pragma once

#include "core/delta/footers.h"
#include "core/delta/log.h"
#include "core/layout/layout.h"

/* A version's list, which may be that of a manifest that is yet to be written. It borrows all. */
struct delta_list {
	const struct layout *layout;
	const struct filelist *files; /* all of them, or those of some of the pages */
	const struct placing *placings;
	const struct pages *pages;
};

static inline struct delta_list delta_list_of(const struct version *version)
{
	return (struct delta_list){ layout_get(version->layout), &version->files, NULL,
				    &version->pages };
}

struct delta_change {
	struct delta_files files; /* those that are removed or added */
	json_t *protocol, *metadata;
	struct delta_digest digest; /* of all the files afterwards */
	unsigned withheld;
};

void delta_change_release(struct delta_change *change);

struct error *delta_check_layout(const struct layout *layout) MUST_USE;
/* Refuses a list that has the index of another table, by which some of its files may be dead. */
struct error *delta_check_no_index(const struct filelist *files) MUST_USE;

/* `known` is a version that may be the head's, and is then not read again; or NULL. */
struct error *delta_change_make(const struct delta_log *log, struct footers *footers,
				const struct version *known, struct delta_list to,
				struct delta_change *out) MUST_USE;

/* All the data files of a list, going by their footers. */
struct error *delta_list_describe(struct footers *footers, struct delta_list list,
				  struct delta_files *out) MUST_USE;
/* ERR_NOT_FOUND if the version that a commit names has gone. */
struct error *delta_commit_look(struct dataset *dataset, const struct delta_commit *commit,
				struct version *out) MUST_USE;

/*
 * The links in a tar or zip file. A version holds no links, so each becomes a copy of its target.
 * Links to directories of links multiply, so the copies are counted before any is planned.
 */
#pragma once

#include "core/dataset/filelist.h"

struct link {
	char *path;   /* within the payload; NULL once a later member has replaced it */
	char *target; /* from the link's directory or, if it is `hard`, the archive's top */
	bool hard;
	uint32_t previous; /* hard links to one file form a chain: 1 + the link before, or 0 */

	char *resolved; /* the path that it leads to */
	bool resolving, expanding;
};

struct link_copy {
	const char *path;
	size_t original; /* its place in the list of files */
};

struct links {
	struct link *items;
	size_t count, capacity;
	struct {
		struct link_copy *items;
		size_t count, capacity;
	} copies;
	/* What has been counted against the limits. */
	uint64_t copied_files, name_bytes;
	uint64_t bytes; /* the archive's own files too */
};

struct error *links_add(struct links *links, const char *path, const char *target, bool hard)
	MUST_USE;
struct error *links_count_bytes(struct links *links, uint64_t size) MUST_USE;
/* Plans one copy of a file, for a link that cannot wait until the end. */
struct error *links_copy_now(struct links *links, struct filelist *files, struct link *link,
			     size_t original) MUST_USE;
/* Plans the copies for all links. `files` is sorted, and `top` is where the archive's tree is. */
struct error *links_plan(struct links *links, struct filelist *files, const char *top) MUST_USE;
void links_release(struct links *links);

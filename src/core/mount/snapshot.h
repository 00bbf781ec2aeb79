/*
 * A version in a mount. A snapshot stands for one version for good: if the name is used again, that
 * is another snapshot. It is small, and has its lists of files loaded only when they are wanted.
 * payload.h makes a tree of them.
 */
#pragma once

#include "core/mount/branch.h"
#include "core/mount/stretch.h"

/* What all the snapshots of a dataset borrow. */
struct origin {
	struct dataset *dataset;
	struct branches *branches;
	struct stretches *stretches;
};

struct snapshot {
	struct branch branch;
	struct origin origin;
	char *name;
	struct entry top; /* the payload itself, but for its node and times */
	/* Tells it from other versions of that name. 0 until a foreign tree is listed. */
	_Atomic uint64_t identity;
	bool is_unread;	      /* its manifest could not be read */
	struct stretch *held; /* its manifest, if that is to stay in memory */
};

/* For a visible version, which may have been looked at with RECORD_HEADER. */
struct error *snapshot_init(struct snapshot *snapshot, struct origin origin,
			    struct version *version) MUST_USE;
/*
 * Stands in for a version that cannot be read, as a file that fails to open. Many programs would
 * take a directory that cannot be listed for an empty one.
 */
void snapshot_init_unread(struct snapshot *snapshot, struct origin origin, const char *name);
/* Takes over the version that it was made of, with RECORD_WHOLE, and never reads that again. */
struct error *snapshot_hold(struct snapshot *snapshot, struct version *version) MUST_USE;
void snapshot_release(struct snapshot *snapshot);

/* Is the version that has its name now still the same? Lists a foreign tree, if it has to. */
struct error *snapshot_matches(const struct snapshot *snapshot, struct version *version, bool *out)
	MUST_USE;

struct error *snapshot_take_manifest(struct snapshot *snapshot, struct stretch **out) MUST_USE;
struct error *snapshot_take_page(struct snapshot *snapshot, const struct stretch *manifest,
				 size_t page, struct stretch **out) MUST_USE;
bool snapshot_has_page(const struct snapshot *snapshot, size_t page);

/* The permissions that a load would give a file, or a directory with these entries or pages. */
unsigned permissions_of_file(const struct file *file);
unsigned permissions_over_files(struct filelist below);
unsigned permissions_over_pages(const struct page *first, size_t count);

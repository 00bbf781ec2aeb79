/* Where a load goes on local disk, and whether it may replace what is there. */
#pragma once

#include <sys/stat.h>

#include "core/content/content.h"

struct destination {
	const char *path; /* NULL for ./<name> */
	const char *name; /* the dataset's */
	bool force;
	const struct store *dataset; /* not to be written over; NULL if it is on another host */
	/* Optional: as holdings_include(), for the dataset that the load is from. */
	struct error *(*dataset_holds)(void *arg, struct filelist *files, bool *out);
	void *arg;
};

/* The place that a destination stands for, and what is there now. */
struct target {
	char *path; /* absolute, and with no symbolic link in it */
	struct store *store;
	bool exists;
	struct stat old;
	struct strlist old_entries; /* if it is a directory */
	bool must_be_unchanged;	    /* it may be replaced only because of what it holds */
};

/* ERR_CONFLICT if the content would replace what the user may have no other copy of. */
struct error *destination_choose(const struct destination *to, struct content *content,
				 struct target *out) MUST_USE;
/* Asked again just before replacing it, since a load can take long. */
struct error *target_check_unchanged(const struct target *target) MUST_USE;
bool target_holds_cwd(const struct target *target);
void target_release(struct target *target);

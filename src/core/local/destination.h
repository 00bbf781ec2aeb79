/* Where a load goes on local disk, and whether it may replace what is there. */
#pragma once

#include <sys/stat.h>

#include "core/content/content.h"
#include "core/content/selection.h"
#include "core/local/inquiry.h"

struct destination {
	const char *path; /* NULL for ./<name> */
	/* The dataset's; or a whole path, which is never taken for a directory to load into. */
	const char *name;
	bool force;
	const struct store *dataset; /* not to be written over; NULL if it is on another host */
	/* Optional: as holdings_drop_stored(), for the dataset that the load is from. */
	struct error *(*drop_stored)(void *arg, struct filelist *files, const char *likely);
	void *arg;
	/* What is being loaded, for the baseline. Without a `dataset_id`, nothing is remembered. */
	const char *dataset_id, *version;
	struct selection selection;
	const char *digest;   /* if the version is pinned: what it has to have */
	const char *location; /* as in struct baseline_name */
	const char *newest;   /* the latest version, if the user has named an older one; or NULL */
	struct informant informant; /* optional: of that dataset */
};

static inline bool destination_is_pin(const struct destination *to)
{
	return to->digest != NULL;
}

/* The place that a destination stands for, and what is there now. */
struct target {
	char *path; /* absolute, and with no symbolic link in it */
	struct store *store;
	bool exists;
	struct stat old;
	struct strlist old_entries; /* if it is a directory */
	bool is_unnamed;	/* dsver has chosen the last part of the path, and not the user */
	bool must_be_unchanged; /* it may be replaced only because of what it holds */
	/* Optional: clears the place, once the data that replaces it has been checked. */
	struct error *(*make_way)(void *arg);
	void *arg;
};

/* Only finds the place. */
struct error *destination_find(const struct destination *to, bool tree, struct target *target)
	MUST_USE;
/* The same, but ERR_CONFLICT if that is a dataset or a part of one. */
struct error *destination_find_safe(const struct destination *to, bool tree, struct target *out)
	MUST_USE;

/* And also if the content would replace what the user may have no other copy of. */
struct error *destination_choose(const struct destination *to, struct content *content,
				 struct target *out) MUST_USE;
/* Asked again just before replacing it, since a load can take long. */
struct error *target_check_unchanged(const struct target *target) MUST_USE;
/* Is this a git repository's own directory, under whatever name? */
bool destination_is_repository(const char *dir);
bool target_holds_cwd(const struct target *target);
void target_release(struct target *target);

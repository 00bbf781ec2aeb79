/* Where a load goes on local disk, and whether the load may replace what is there. */
#pragma once

#include <sys/stat.h>

#include "core/content/content.h"
#include "core/content/selection.h"
#include "core/local/inquiry.h"

struct destination {
	const char *path; /* NULL for ./<name> */
	/* The dataset's name; or a whole path, never taken for a directory to load into. */
	const char *name;
	bool force;
	const struct store *dataset; /* not to be written over; NULL if it is on another host */
	/* Optional: as holdings_drop_stored(), for the dataset that the load is from. */
	struct error *(*drop_stored)(void *arg, struct filelist *files, const char *likely);
	void *arg;
	/* What is being loaded, for the baseline. Without a `dataset_id`, nothing is remembered. */
	const char *dataset_id, *version;
	struct selection selection;
	const char *digest;   /* if the version is pinned: the digest that it must have */
	const char *location; /* as in struct baseline_name */
	const char *newest;   /* the latest version, if the user has named an older one; or NULL */
	struct informant informant; /* optional */
	json_t *lost; /* if not NULL, the load is a salvage, and adds to this; see salvage.h */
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
	struct strlist old_entries; /* if it is a directory; without a stage that was left */
	bool is_unnamed;	/* dsver has chosen the last part of the path, and not the user */
	bool must_be_unchanged; /* the checks of the old file hold only while it is unchanged */
	/* Optional: clears the place, once the data that replaces it has been checked. */
	struct error *(*make_way)(void *arg);
	void *arg;
};

/* Finds the target, and checks nothing. */
struct error *destination_find(const struct destination *to, bool tree, struct target *target)
	MUST_USE;
/* As destination_find(), but ERR_CONFLICT if the target is a dataset or a part of a dataset. */
struct error *destination_find_safe(const struct destination *to, bool tree, struct target *out)
	MUST_USE;

/* As destination_find_safe(), but also ERR_CONFLICT if the load may destroy an only copy. */
struct error *destination_choose(const struct destination *to, struct content *content,
				 struct target *out) MUST_USE;
/* A load can take long, so this check comes just before the target is replaced. */
struct error *target_check_unchanged(const struct target *target) MUST_USE;
/* Is this a git repository's own directory, under whatever name? */
bool destination_is_repository(const char *dir);
bool target_holds_cwd(const struct target *target);
void target_release(struct target *target);

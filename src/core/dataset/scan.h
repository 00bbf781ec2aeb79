/* Listing what lies in a store into a list of files. */
#pragma once

#include "core/dataset/filelist.h"
#include "core/dataset/ignore.h"

/*
 * Fills an empty list with the file or tree at `key`, sorted, with `prefix` in front of each path.
 * Fails on anything that is neither file nor directory.
 */
struct error *scan_files(struct filelist *list, struct store *store, const char *key,
			 const struct store_info *top, const char *prefix) MUST_USE;

/* Lets the caller see and filter a scan of a user's own files. */
struct scan_review {
	/* Sees each entry first. If it returns false, the entry is not listed, nor entered. */
	bool (*see)(void *arg, const char *name, const struct store_info *info, struct file *file);
	void *arg;
	/* Lists what no version could hold too. What is no file or directory has SIZE_UNKNOWN. */
	bool takes_anything;
	/* Optional: gains each ignore file, before `see` sees an entry that the file is about. */
	struct ignore *ignore;
	/* Optional: gets the directories that have lost an entry. They then stay in the list. */
	struct strlist *thinned;
};

/* Reads the ignore files of a list. A file's key is its address, or else `key`/<its path>. */
struct error *scan_read_ignore_files(const struct filelist *list, struct store *store,
				     const char *key, struct ignore *ignore) MUST_USE;

/* As scan_files(), but for what the review leaves out. */
struct error *scan_reviewed(struct filelist *list, struct store *store,
			    const struct store_info *top, const char *prefix,
			    struct scan_review review) MUST_USE;

/* Drops these directories' entries. As in git, leaving out its files leaves out a directory too. */
void scan_drop_dirs(struct filelist *list, struct strlist *dirs);
/* Drops from a sorted list what is left out, and the entries of the directories above that. */
void scan_drop_left_out(struct filelist *list, bool (*leaves_out)(void *, const struct file *),
			void *arg);

/*
 * Drops what lies in an engine's scratch directories. Returns a file that shows the engine to be
 * still at work, or NULL. With `trust_success`, a _SUCCESS beside a scratch directory ends the
 * work.
 */
const char *scan_drop_scratch(struct filelist *list, bool trust_success);

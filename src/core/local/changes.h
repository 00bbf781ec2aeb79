/*
 * What a folder holds, and how the folder differs from its baseline. `status` prints the changes,
 * `save` publishes them, and an update keeps them.
 *
 * A folder holds all that is in it, except dsver's own scratch files, what --exclude names, and
 * what an ignore file names. As in git, an ignore file has no say over a file that is tracked.
 */
#pragma once

#include "core/content/diff.h"
#include "core/content/selection.h"
#include "core/dataset/ignore.h"

/* The stage at the top of a folder, as for an update. */
#define UPDATE_DIR RECORDS_DIR "-update"
/* Starts the name of any other stage. */
#define LANDING_PREFIX RECORDS_DIR "-load-"
/* Lies at the top of a folder while the folder has parts of two versions, or was salvaged. */
#define UNFINISHED_FILE RECORDS_DIR "-unfinished"
/* Starts the name of the directory to which --force moves the user's files that are in its way. */
#define KEPT_PREFIX RECORDS_DIR "-kept-"

struct changes_request {
	/* The tracked files, sorted. */
	const struct filelist *base;
	const struct strlist *excludes; /* or NULL */
	struct unmatched *unmatched;	/* or NULL */
	struct placement placement;
	bool reads_all; /* trust no hash that is known */
	bool is_saved;	/* fail on what no version could hold */
	/* Optional: is this path needed even if it is ignored, or cannot be read? */
	bool (*concerns)(void *arg, const char *path, bool ignored);
	void *arg;
};

/* A user's file or directory as content, with the hashes that are known from earlier commands. */
struct folder {
	char *path; /* absolute and with no symbolic link in it; NULL if it is not on local disk */
	struct strlist thinned; /* unless it `is_saved`: as in struct scan_review */
	struct content *content;
	size_t recalled;	  /* how many of the hashes were known */
	struct strlist journaled; /* see sqlite_note_entry() */
};

struct changes {
	struct folder folder; /* as it is now */
	struct ignore rules, excludes;
	struct strlist ignored; /* the topmost paths that the rules have left out */
	char *tracked_ignored;	/* an ignored file that is kept for being tracked, or NULL */
	char *unfinished;	/* a half-updated directory within the folder, or NULL */
};

struct error *changes_scan(struct store *store, const struct store_info *top,
			   const struct changes_request *request, struct changes *out) MUST_USE;
void changes_release(struct changes *changes);

/* Remembers the hashes that the folder's files have gained since the scan. */
void folder_remember(const struct folder *folder);
/* Forgets all the hashes that are known of the folder. */
void folder_forget(const struct folder *folder);
/*
 * Remembers the hashes of files that were written in a private place, and are about to be moved to
 * the folder at `path`. Moving a file changes its ctime, so this helps only where a directory is
 * moved whole. Unless `staged` lies within the folder, `staged` is itself to become the folder.
 */
void folder_remember_staged(const char *path, struct store *staged, const struct filelist *written);

/* Does --exclude name this file, or a directory above it? */
bool changes_exclude(struct changes *changes, const struct file *file);

/* Visits the changes against `base`, in order of path. */
struct error *changes_visit(struct changes *changes, struct content *base, diff_fn *visit,
			    void *arg) MUST_USE;

/* The local directory at or above `path` that is half updated, or NULL. */
char *changes_find_unfinished_around(const char *path);

/* A user's file or directory as content, with the hashes that are known from earlier commands. */
#pragma once

#include "core/content/content.h"
#include "core/dataset/ignore.h"

struct folder_request {
	struct placement placement;
	struct ignore *ignore; /* or NULL; gains the rules of the ignore files that are found */
	/* Optional: has the last word on what is left out. `ignored` is what `ignore` says. */
	bool (*leaves_out)(void *arg, const char *path, bool is_dir, bool ignored);
	void *arg;
	bool reads_all;	     /* trust no hash that is known */
	bool takes_anything; /* as in struct scan_review */
};

struct folder {
	char *path; /* absolute and with no symbolic link in it; NULL if it is not on local disk */
	struct strlist thinned; /* if it `takes_anything`: as in struct scan_review */
	struct content *content;
	size_t recalled;	  /* how many of the hashes were known */
	struct strlist journaled; /* see sqlite_note_entry() */
};

struct error *folder_scan(struct store *store, const struct store_info *top,
			  const struct folder_request *request, struct folder *out) MUST_USE;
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
void folder_release(struct folder *folder);

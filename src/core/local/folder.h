/* A user's file or directory as content, with the hashes that are known from earlier commands. */
#pragma once

#include "core/content/content.h"
#include "core/dataset/ignore.h"

struct folder_request {
	struct placement placement;
	struct ignore *ignore; /* or NULL; it gains the ignore files that are found */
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
/* Remembers the hashes that its files have gained since. */
void folder_remember(const struct folder *folder);
/*
 * The same for files that were written in a private place, and are about to be moved into a folder.
 * This holds for those in directories that are moved whole, since moving a file changes its ctime.
 * Unless `staged` lies within the folder, it is itself to become the folder.
 */
void folder_remember_staged(const char *path, struct store *staged, const struct filelist *written);
void folder_release(struct folder *folder);

/* Asking a dataset, on this host or another, which files a version has in a folder's part of it. */
#pragma once

#include "core/content/selection.h"
#include "core/dataset/dataset.h"

struct inquiry {
	const char *version;	      /* NULL for the latest */
	const struct scope *scope;    /* or NULL */
	const struct strlist *within; /* or NULL: only the files at or below these sorted paths */
	bool needs_hashes;	      /* even if that takes reading the files */
	bool needs_tree, needs_file;  /* no file is listed if the version is of the other kind */
};

struct reply {
	bool exists; /* the version exists, and can be read */
	bool tree;
	struct filelist files;
};

/* Answers inquiries about one dataset, on whichever host it is. */
struct informant {
	struct error *(*answer)(void *arg, const struct inquiry *inquiry, struct reply *out);
	void *arg;
};

/* Borrows the dataset. */
struct informant informant_of(struct dataset *dataset);

/* The reply's files are sorted. */
struct error *inquire(struct informant informant, struct inquiry inquiry, struct reply *out)
	MUST_USE;
void reply_release(struct reply *reply);

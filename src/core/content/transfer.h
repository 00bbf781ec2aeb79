/* Putting content into a store: its files, its directories, and a note of where each file went. */
#pragma once

#include <stdatomic.h>

#include "core/content/content.h"

/* One try at sending a file, by a caller that may have some of the file in the store already. */
struct detour {
	/* Stands in for store_write(), and may move the head on. `out` is freed in any case. */
	struct error *(*open)(struct detour *, struct store_write how, struct sink **out);
	struct head head;
	/* The results: reading began after the file's start; the file is in the store. */
	bool was_ahead, is_finished;
};

struct transfer {
	struct store *store;
	bool exported; /* as for store_write() */
	/* Optional: asked once a file has been read. A needless file is dropped unfinished. */
	struct error *(*is_needless)(void *arg, const struct file *file, bool *out);
	/* Optional: asked before each file appears in the store, and may forbid that. */
	struct error *(*may_write)(void *arg);
	void *arg;
	struct detour *detour; /* optional; ERR_RESTART is then left to the caller */
	/* Optional: set once a copy finds a stale stamp, as all are in a dataset that was moved. */
	atomic_bool *saw_stale_stamp;
};

/* Makes no directory but the key's parents. `out` is NULL if the new stamp is of no use. */
struct error *transfer_send(const struct transfer *transfer, const char *key,
			    struct content *content, const struct file *file, struct stamp *out)
	MUST_USE;
/*
 * As transfer_send(), but by a link or a copy on the server, or else ERR_UNSUPPORTED. A file that
 * still has its stamp is taken to be intact, unless damage is on record. `rereads` distrusts the
 * stamp where reading is cheap.
 */
struct error *transfer_copy(const struct transfer *transfer, const char *key,
			    struct content *content, const struct file *file, bool rereads,
			    struct stamp *out) MUST_USE;

/*
 * What a writer returns: a placing for each file of some content, whose own list stays as it was. A
 * stream is the exception, as its list grows and is then sorted, and a link in a tar file needs to
 * know where an earlier member went. So a stream's entries take the placings; `items` is NULL.
 */
struct placings {
	struct filelist *files;
	struct placing *items;
	struct filelist strings;
};

struct placings placings_for(const struct content *content);
/* Copies the strings. Thread-safe. */
void placings_set(struct placings *placings, const struct file *file, const char *stamp,
		  struct address at);
void placings_release(struct placings *placings);

/* Makes each directory once, where directories are real. `files` is `whole`, or a part of it. */
struct error *tree_make_dirs(struct place target, const struct filelist *files,
			     const struct filelist *whole) MUST_USE;
/* Follows the writing of the files. Fails if the store has taken two of their names for one. */
struct error *tree_check_names(struct place target, const struct filelist *files) MUST_USE;

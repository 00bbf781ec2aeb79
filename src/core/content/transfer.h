/*
 * Putting content into a new version's payload by the cheapest sound means: a link or a copy on the
 * server where the bytes are in the store already, and a transfer where they are not.
 */
#pragma once

#include "core/content/content.h"

struct fill {
	struct place target;
	/* The parent, whose files stand in for equal ones; NULL if there is none. */
	struct content *parent;
	/* Read files that are linked to, where that is cheap, rather than go by their stamps. */
	bool recheck;
	/* Optional, for a lone streamed file: asked once it is read, and may have it dropped. */
	struct error *(*is_needless)(void *arg, bool *out);
	/* Optional: asked before each file appears at the target, and may forbid that. */
	struct error *(*may_write)(void *arg);
	void *arg;
	bool whole_tree; /* the target gets this content and no other */
};

/* Afterwards each file has the stamp of its new copy. Makes no directory but a file's parents. */
struct error *fill_files(const struct fill *fill, struct content *content) MUST_USE;
/* Makes each directory of a tree once, where directories are real. */
struct error *fill_dirs(struct place target, const struct filelist *files) MUST_USE;
/* After filling a tree: fails if the store has taken two of its names for one. */
struct error *fill_check_names(struct place target, const struct filelist *files) MUST_USE;
/* Sends one file, again from its start if the store asks for that and the content allows it. */
struct error *fill_send(struct store *store, const char *key, struct content *content,
			struct file *file, bool exported) MUST_USE;

/*
 * The lists of files that a mount has in memory. A stretch is one manifest, or one page. It never
 * changes once it is loaded, so any thread may read it while others are being loaded. Stretches
 * that nobody uses are kept within a budget, and loaded again when they are next wanted.
 */
#pragma once

#include "core/mount/reading.h"

struct stretch {
	/* Either it is `listed`, as if these were all its files, or it has only pages. */
	struct version version;
	struct content *content; /* if it is `listed` */
	size_t *starts;		 /* if not: how many entries come before each page */
};

struct stretches;
/* Borrows the reading. */
struct stretches *stretches_new(struct reading *reading);
void stretches_free(struct stretches *all);

struct stretch_order {
	uint64_t key; /* tells it from all other stretches */
	struct dataset *dataset;
	struct error *(*load)(void *arg, struct version *out);
	void *arg;
};

/* Loads the stretch unless it is there. Of several threads that want it, only one does. */
struct error *stretch_take(struct stretches *all, struct stretch_order order, struct stretch **out)
	MUST_USE;
bool stretch_is_there(struct stretches *all, uint64_t key);
void stretch_leave(struct stretch *stretch);
DEFINE_DROP(stretch_drop, struct stretch, stretch_leave)

/* A file that is open, and the stretch that it keeps in memory. */
struct opened {
	struct stretch *stretch;
	struct open_file *file;
};

/* Takes over the caller's use of the stretch. */
struct opened stretch_open(struct stretch *stretch, const struct file *file);

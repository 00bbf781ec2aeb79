/*
 * Mending a version in place. No manifest is ever replaced, so each object and file must get bytes
 * that fit what the manifests say of it. A write replaces a whole object or file at once, and never
 * writes through a hard link.
 */
#pragma once

#include "core/layout/spares.h"

struct mending {
	struct dataset *dataset;
	struct version *version;
	struct spares *spares;
	bool dry_run;
	/* Comes before each write in the version's folder, and may forbid it. Thread-safe. */
	struct error *(*may_write)(struct mending *);
	/* Is told each key that has been written, or that would be in a dry run. */
	void (*written)(struct mending *, const char *key);
	json_t *settled; /* an object in which the layouts note what they need not do twice */
	struct heartbeat *turn; /* for object_replace() */
};

/* What is to be mended of a listed version. */
struct harm {
	const struct subset *files;
	const struct strlist *objects; /* keys of objects that failed a check of their own */
};

/*
 * A page that is being made anew from a source's files. What the source cannot say is where each
 * file lies here. That is guessed, and the page's checksum tells whether all guesses were right.
 */
struct page_draft {
	const char *name;		 /* of the page's object */
	int64_t made;			 /* when it was written, at the latest */
	const struct inventory *objects; /* with stamps */
	const struct lot *lot;
	const struct file *first; /* in the lot, of the files that the entries stand for */
	/* An entry starts with the address that another version has for the same path and bytes. */
	struct filelist *entries;
	const struct file **earlier; /* for each: that version's file at the path, or NULL */
};

/* None of these fails for what it cannot mend, so the caller verifies the version afterwards. */

/* Mends the pages that cannot be read. Those are the ones that are not `listed`. */
struct error *mend_pages(struct mending *mending) MUST_USE;
/* Mends a page that could be read, but has the wrong size. */
struct error *mend_page_at(struct mending *mending, const char *name) MUST_USE;
/* Puts back what shows that the version exists: its marker, or its directories. */
struct error *mend_frame(struct mending *mending) MUST_USE;
struct error *mend_files(struct mending *mending, struct harm harm) MUST_USE;

/*
 * The version that a folder was last loaded from or saved as, with its list of files. It tells the
 * user's edits from what dsver put there, even after that version has been pruned.
 */
#pragma once

#include "core/content/selection.h"
#include "core/local/note.h"

/* A folder has one for each dataset. */
struct baseline_name {
	const char *folder;  /* as in struct note_name */
	const char *dataset; /* the same for all spellings of it */
};

struct baseline {
	const char *version; /* NULL if it is not known */
	bool tree;
	bool loaded;	 /* and not saved */
	bool unfinished; /* an update has begun to change the folder, and has not ended */
	struct selection selection;
	struct filelist files; /* those that were not selected are excluded, or left out */
	struct pages pages;    /* of the version; `files` has all of those that are listed */
	/*
	 * What else dsver may have put there: in an unfinished update, or under a wider selection.
	 * Sorted, and a path may be there more than once.
	 */
	struct filelist others;
	struct note note; /* holds the strings, if it was read */
};

/* Leaves it empty if there is none, or if the folder has since been replaced or loaded over. */
void baseline_read(struct baseline_name name, struct baseline *out);
/* For whichever dataset was last loaded there. Returns false if that is `name.dataset`. */
bool baseline_read_last_loaded(struct baseline_name name, struct baseline *out);
/* As note_write(). It only borrows. */
struct error *baseline_write(struct baseline_name name, const struct baseline *baseline) MUST_USE;
/* The same once the work is done, when a failure is worth no more than a warning. */
void baseline_record(struct baseline_name name, const struct baseline *baseline);
void baseline_forget(struct baseline_name name);
void baseline_release(struct baseline *baseline);

/* Lists those of a version's pages that the baseline has too, which saves reading them. */
struct error *baseline_lend_pages(const struct baseline *baseline, struct version *version)
	MUST_USE;
/* Gives a version that has no checksums the hashes that were learned when it was loaded. */
void baseline_lend_hashes(const struct baseline *baseline, const char *version,
			  struct filelist *files);

/*
 * What a folder, or a single file, stands for: a dataset, a version and the part of it that was
 * loaded. changes.h tells the user's work by comparing the folder with this.
 *
 * The user's cache has all of it, with the list of files. A folder that was loaded also carries all
 * but the list in an extended attribute, its *card*. The card goes wherever the folder is moved and
 * is the same for every account, so where the two disagree the card is right.
 */
#pragma once

#include "core/content/selection.h"
#include "core/local/inquiry.h"
#include "core/local/note.h"
#include "core/version/version.h"

/* A folder has one for each dataset. */
struct baseline_name {
	const char *folder;   /* as in struct note_name */
	const char *dataset;  /* the same for all spellings of it */
	const char *location; /* by which this host can open the dataset, or NULL */
};

struct baseline {
	char *version; /* NULL if it is not known */
	char *newest;  /* a save may replace any version up to this one, which the user has seen */
	bool tree;
	bool loaded;	 /* at some time; otherwise the folder has only ever been saved */
	bool as_loaded;	 /* and it has not been saved since */
	bool unfinished; /* an update has begun to change the folder, and has not ended */
	bool has_card;
	bool borrowed;	 /* from another address of the dataset, which keeps the card */
	bool is_extract; /* there is none, but the file was loaded out of one of the dataset's trees
			  */
	struct scope scope;

	bool listed; /* otherwise only the card is known, and the lists below are empty */
	/*
	 * A file that is here is *tracked*: the folder has had it. That is all
	 * within the scope, and what the user has saved beside it.
	 */
	struct filelist files;
	struct pages pages; /* of the version; `files` has the tracked entries of those listed */
	/* What an unfinished update may have put there or taken away. Sorted; paths may repeat. */
	struct filelist others;

	const struct placing *placings; /* for writing `files`: as for filelist_placed() */
	struct note note;		/* holds the lists' strings, if it was read */
};

/* Leaves it empty if there is none, or if the folder has since been replaced or loaded over. */
void baseline_read(struct baseline_name name, struct baseline *out);
/* The id and the location (or NULL) of the dataset that was last loaded there, if any. */
bool baseline_find_loaded(const char *folder, char **dataset, char **location);

/*
 * As baseline_read(). But a dataset has other addresses through ssh, in a mirror and after a move,
 * so a folder that was loaded from elsewhere is from this dataset too if that has the same version.
 */
struct error *baseline_find(struct baseline_name name, struct informant informant,
			    struct baseline *out) MUST_USE;
/* Lists the files of a baseline that has only its card, unless the version is gone. */
struct error *baseline_complete(struct baseline *baseline, struct informant informant) MUST_USE;

/* As note_finish(). It only borrows. */
struct error *baseline_write(struct baseline_name name, const struct baseline *baseline) MUST_USE;
/* The same once the work is done, when a failure is worth no more than a warning. */
void baseline_record(struct baseline_name name, const struct baseline *baseline);
void baseline_forget(struct baseline_name name);
void baseline_release(struct baseline *baseline);

/* Is this file of some version one that the folder is to have? */
bool baseline_covers(const struct baseline *baseline, const struct file *file);
/* Leaves the content with such files only. */
void baseline_narrow(const struct baseline *baseline, struct content *content);
/* Wants the pages of a version that can have such files. */
void baseline_want_pages(const struct baseline *baseline, struct pages *pages);

/* Lists those of a version's pages that the baseline has too, which saves reading them. */
struct error *baseline_lend_pages(const struct baseline *baseline, struct version *version)
	MUST_USE;
/* Gives a version that has no checksums the hashes that were learned when it was loaded. */
void baseline_lend_hashes(const struct baseline *baseline, const char *version,
			  struct filelist *files);

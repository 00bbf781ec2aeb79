/*
 * What a folder, or a single file, stands for: a dataset, a version and the part that was loaded.
 * changes.h tells the user's work by comparing the folder with its baseline.
 *
 * The user's cache has the whole baseline, with the list of files. A loaded folder also carries all
 * but the list in an extended attribute, its *card*. The card goes wherever the folder is moved and
 * is the same for every account, so where card and cache disagree the card is right.
 */
#pragma once

#include "core/content/selection.h"
#include "core/local/inquiry.h"
#include "core/local/note.h"
#include "core/version/version.h"

/* A folder has a baseline for each dataset. */
struct baseline_name {
	const char *folder;   /* as in struct note_name */
	const char *dataset;  /* an id that is the same for all spellings of its location */
	const char *location; /* how this host can open the dataset, or NULL */
};

struct baseline {
	char *version; /* NULL if it is not known */
	char *newest;  /* the newest version that the user has seen, and a save may replace */
	bool tree;
	bool loaded;	 /* at some time; otherwise the folder has only ever been saved */
	bool as_loaded;	 /* the folder was loaded, and has not been saved since */
	bool unfinished; /* an update has begun to change the folder, and has not ended */
	bool has_card;
	bool borrowed;	 /* the baseline and card are for another address of the dataset */
	bool is_extract; /* no baseline, but the file was loaded out of a tree of the dataset */
	struct scope scope;

	bool listed; /* otherwise only the card is known, and the lists below are empty */
	/* The *tracked* files: those in the scope, and those that the user has saved beside it. */
	struct filelist files;
	struct pages pages; /* the version's; `files` has the entries of each listed page */
	/* What an unfinished update may have put there or taken away. Sorted; paths may repeat. */
	struct filelist others;

	const struct placing *placings; /* for writing `files`: as for filelist_placed() */
	struct note note;		/* holds the lists' strings, if it was read */
};

/* Leaves `out` empty if there is no baseline, or the folder has been replaced or loaded over. */
void baseline_read(struct baseline_name name, struct baseline *out);
/* The id and the location (or NULL) of the dataset that was last loaded there, if any. */
bool baseline_find_loaded(const char *folder, char **dataset, char **location);

/*
 * As baseline_read(), but also takes the baseline of a folder that was loaded from another address,
 * if this dataset has the same version. Addresses differ through ssh, in a mirror and after a move.
 */
struct error *baseline_find(struct baseline_name name, struct informant informant,
			    struct baseline *out) MUST_USE;
/* Lists the files of a baseline that has only its card, unless the version is gone. */
struct error *baseline_complete(struct baseline *baseline, struct informant informant) MUST_USE;

/* Borrows the baseline. Fails only as note_finish() does. */
struct error *baseline_write(struct baseline_name name, const struct baseline *baseline) MUST_USE;
/* As baseline_write(), for when the work is done and a failure is worth only a warning. */
void baseline_record(struct baseline_name name, const struct baseline *baseline);
/* Records another scope, which takes just the same tracked files, if a card has room for it. */
void baseline_rescope(struct baseline_name name, struct baseline *baseline,
		      const struct selection *selection);
void baseline_forget(struct baseline_name name);
void baseline_release(struct baseline *baseline);

/* Leaves the content with the files that the folder is to have: those in the scope, or tracked. */
void baseline_narrow(const struct baseline *baseline, struct content *content);
/* Wants the pages of a version that may list a file which is in the scope, or tracked. */
void baseline_want_pages(const struct baseline *baseline, struct pages *pages);

/* Lists each page of the version that the baseline has too, which saves reading the page. */
struct error *baseline_lend_pages(const struct baseline *baseline, struct version *version)
	MUST_USE;
/* Gives a version that has no checksums the hashes that were learned when it was loaded. */
void baseline_lend_hashes(const struct baseline *baseline, const char *version,
			  struct filelist *files);

/*
 * What a save tells the dataset of its folder's baseline, so that the new version undoes nobody's
 * work and keeps what the folder never had. Folder and dataset may be on different hosts.
 * Zeroed, it says that the source has no baseline.
 */
struct basis {
	char *version, *newest; /* as in struct baseline, like `loaded` */
	bool loaded;
	/*
	 * The folder stands for the paths that the scope takes. An exception is a path within the
	 * scope that the folder does not stand for, or the reverse. The exceptions are sorted.
	 */
	struct scope scope;
	struct strlist exceptions;
	struct filelist files; /* the tracked files, but only for an overwrite of partitions */
};

static inline bool basis_is_partial(const struct basis *basis)
{
	return scope_is_partial(&basis->scope) || basis->exceptions.count;
}

static inline bool basis_covers(const struct basis *basis, const struct file *file)
{
	return scope_takes(&basis->scope, file) !=
	       (strlist_find(&basis->exceptions, file->path) >= 0);
}

static inline void basis_release(struct basis *basis)
{
	free(basis->version);
	free(basis->newest);
	scope_release(&basis->scope);
	strlist_release(&basis->exceptions);
	filelist_release(&basis->files);
	*basis = (struct basis){ 0 };
}

/*
 * Where a repair finds sound bytes: in the dataset's own versions, and in the user's sources. A
 * spare is only a candidate. Whoever takes bytes from one checks them against the wanted checksum.
 */
#pragma once

#include "core/content/content.h"

/* Files that lie together: those of one version, or of a folder. */
struct lot {
	struct content *content;
	bool is_own;		    /* it is a version of the dataset under repair */
	const struct file **sorted; /* by size and hash, once it has been searched */
	bool *was_unhashed;	    /* for each of those: it had no hash when it got its place */
};

struct spares {
	/* Opens lots as they are asked for: the dataset's own first. NULL follows the last. */
	struct error *(*lot)(struct spares *, size_t number, struct lot **out);
	/*
	 * Catches up with the dataset, so that the first `count` lots have each entry that any of
	 * its versions has. That is `complete` unless a list cannot be read, or a writer is at
	 * work.
	 */
	struct error *(*open_own)(struct spares *, size_t *count, bool *complete);
	/* The sources that are datasets. NULL follows the last. */
	struct dataset *(*dataset)(struct spares *, size_t number);
	/* What a source has in place of the version under repair, or NULL after the last. */
	struct error *(*counterpart)(struct spares *, size_t number, struct content **out);
};

struct spare {
	const struct lot *lot;
	const struct file *file;
};

/* Returns NULL if the spare has served. After ERR_DAMAGED, the next spare is tried. */
typedef struct error *spare_fn(struct spare spare, void *arg);

/* Tries the files that may have the bytes of `wanted`, the likeliest first, until one serves. */
struct error *spares_try(struct spares *spares, const struct file *wanted, spare_fn *use, void *arg,
			 bool *served) MUST_USE;
/* The same for the files at a path, whatever their bytes. */
struct error *spares_try_path(struct spares *spares, const char *path, spare_fn *use, void *arg,
			      bool *served) MUST_USE;

/*
 * Many small files would cost a round trip each, so their likeliest spares are read together, this
 * many at a time. Whatever those do not mend still gets spares_try().
 */
#define SPARES_AT_ONCE 256

/*
 * The first spare for a file of `version`, and nothing (a NULL lot) if there is none or it must be
 * read by one thread at a time. Raises `width` to what suits the spare's store.
 */
struct error *spares_pick(struct spares *spares, const struct version *version,
			  const struct file *wanted, struct spare *out, unsigned *width) MUST_USE;
/* Is the spare that very file of the version under repair? */
bool spare_is_itself(struct spare spare, const struct version *version, const struct file *file);
/* Drops an error that only means that a spare does not serve. */
struct error *spare_unless_unusable(struct error *err) MUST_USE;

/* Reads a whole spare into `to`, or nowhere. ERR_DAMAGED unless it had the bytes of `wanted`. */
struct error *spare_read(struct spare spare, const struct file *wanted, struct sink *to) MUST_USE;
/* The error of a spare that does not serve. */
struct error *spare_unfit(void);

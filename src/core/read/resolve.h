/* From what the user asked for to one visible version. */
#pragma once

#include "core/version/search.h"
#include "core/version/version.h"

struct selector {
	const char *version; /* latest, latest~N, a name, TAG or TAG~N; NULL is latest */
	const char *as_of;   /* a time, or NULL */
	int64_t max_age;     /* 0 for any */
	bool or_older;	     /* if the version in force `as_of` is gone, take an older version */
};

/* Is the text "latest" or "latest~N"? `steps` gets N. */
bool selector_counts_back(const char *text, uint64_t *steps);

/*
 * ERR_NOT_FOUND, with the reason, if no version fits. A name or a time may find an archive.
 * RECORD_WHOLE lists the version's files, unless they are in pages.
 */
struct error *resolve(struct dataset *dataset, const struct selector *selector,
		      enum record_depth depth, struct version *out) MUST_USE;

/* Resolves an operand. A time that names no version and no tag is read as --as-of. */
struct error *resolve_operand(struct dataset *dataset, const char *word, enum record_depth depth,
			      struct version *out) MUST_USE;

/* Did the dataset get its first version only after `as_of`, as far as its records show? */
struct error *resolve_began_after(struct dataset *dataset, const char *as_of, bool *out) MUST_USE;
/* The next visible version of a started history, going back; VERSION_GONE if there is none. */
struct error *resolve_newest(struct history *history, enum record_depth depth, struct version *out)
	MUST_USE;
/* Warns if the newest name lies far ahead, or if Kedro would take a stray for the latest. */
void resolve_warn(struct history *history, const char *newest);

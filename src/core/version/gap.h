/*
 * Where versions have been removed. Without this, the version that was in force at a time could
 * not be told from an older one that merely outlived it.
 *
 * A gap is a stretch of removed versions between two that stay. Its record is an empty file that is
 * named after the first and the last of them, so there are no more records than versions.
 */
#pragma once

#include <jansson.h>

#include "core/dataset/dataset.h"

/* Call it before the data of the `removed` versions, or `archives`, is deleted. They are sorted. */
struct error *gaps_record(struct dataset *dataset, const struct strlist *removed, bool archives)
	MUST_USE;

/* Adds the names of a dataset's records to an array. */
struct error *gaps_describe(struct dataset *dataset, json_t *names) MUST_USE;
/* Does the version lie in one of those gaps? */
bool gaps_span(const json_t *names, const char *version);
/*
 * For a mirror: takes over those gaps and the `removed` names, unless it has such versions. The
 * `awaited` ones count as if it had them already, so that no gap is made to span one.
 */
struct error *gaps_take_over(struct dataset *dataset, const json_t *names,
			     const struct strlist *removed, const struct strlist *awaited) MUST_USE;

/* What is known of removed versions after one time and up to another. */
struct gap_finding {
	int64_t removed;  /* the newest such version that can be named, or TIME_NONE */
	bool maybe_later; /* there may be later ones, whose names are not recorded */
};

/* Goes by the records, and by the parent of the first version after `until`. */
struct error *gaps_find(struct dataset *dataset, int64_t after, int64_t until,
			struct gap_finding *out) MUST_USE;

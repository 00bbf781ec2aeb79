/*
 * Where versions have been removed. Without these records, the version that was in force at a time
 * could not be told from an older version that merely outlived it.
 *
 * A gap is a stretch of removed versions between two that stay. A gap's record is an empty file
 * named after its first and last version, so there are never more records than versions.
 *
 * A mirror also keeps a gap before its oldest version. By that its ledger tells a prune from a
 * loss.
 */
#pragma once

#include <jansson.h>

#include "core/dataset/dataset.h"

/* Gaps have no directory: if root's prune made one, the owner's prune could not write to it. */
#define GAP_PREFIX "_gap."
/* A mirror's ledgers lie beside the gaps. */
#define LEDGER_PREFIX "_mirror."

/* Call it before deleting the sorted `removed`, which are versions or else `archives`. */
struct error *gaps_record(struct dataset *dataset, const struct strlist *removed, bool archives)
	MUST_USE;

/* Adds the names of a dataset's records to an array. */
struct error *gaps_describe(struct dataset *dataset, json_t *names) MUST_USE;
/* Does the version lie in a gap? `names` are as gaps_describe() gives them. */
bool gaps_span(const json_t *names, const char *version);
/*
 * Gives a mirror its source's gaps, and a gap for each `removed` name, unless the mirror has the
 * version at which the gap ends. The `awaited` versions count as present, so no gap is joined
 * across them.
 */
struct error *gaps_take_over(struct dataset *dataset, const json_t *names,
			     const struct strlist *removed, const struct strlist *awaited) MUST_USE;

/* What is known of removed versions after one time and up to another. */
struct gap_finding {
	int64_t removed;  /* the newest that can be named, or TIME_NONE */
	bool maybe_later; /* later versions may have been removed without a record */
};

/* Goes by the records, and by the parent of the first version after `until`. */
struct error *gaps_find(struct dataset *dataset, int64_t after, int64_t until,
			struct gap_finding *out) MUST_USE;
/*
 * Adds those of the `names` that are neither there nor in a gap, though an older version is there.
 * If such a name was ever a version, it was lost or removed by hand. Nothing can be said of the
 * names before the oldest version, since a prune keeps no gap there.
 */
struct error *gaps_find_lost(struct dataset *dataset, const struct strlist *names,
			     struct strlist *out) MUST_USE;

/*
 * Each name has at most one outcome: a manifest makes the name a version, and a tombstone says that
 * it is no version. Every tombstone is made here.
 */
#pragma once

#include "core/dataset/record.h"

/* Replaces what `out` held with a manifest, a tombstone or nothing. */
struct error *outcome_read(struct dataset *dataset, const char *name, enum record_depth depth,
			   struct record *out) MUST_USE;
/*
 * Creates a tombstone if the name has no outcome, so that its writer can no longer publish it.
 * Gives the header of the outcome that is there afterwards, which may be that writer's manifest.
 */
struct error *outcome_fence(struct dataset *dataset, const char *name, json_t **out) MUST_USE;
/* Puts a tombstone over any outcome. With `leaves_gap`, whoever clears the name records a gap. */
struct error *outcome_revoke(struct dataset *dataset, const char *name, bool leaves_gap) MUST_USE;
bool outcome_is_tombstone(const json_t *outcome);
bool outcome_leaves_gap(const json_t *outcome);

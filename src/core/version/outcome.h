/*
 * Each name has at most one outcome: a manifest makes the name a version, and a tombstone says that
 * it is no version. "Suspended" says so too, but keeps the objects of the name's writer. Every
 * outcome but the manifest is made here.
 */
#pragma once

#include "core/dataset/record.h"

/* Replaces what `out` held with an outcome, or with nothing. */
struct error *outcome_read(struct dataset *dataset, const char *name, enum record_depth depth,
			   struct record *out) MUST_USE;
/*
 * Creates a tombstone if the name has no outcome, so that its writer can no longer publish it.
 * Gives the header of the outcome that is there afterwards, which may be that writer's manifest.
 */
struct error *outcome_fence(struct dataset *dataset, const char *name, json_t **out) MUST_USE;
/* As outcome_fence(), and tells whether it was this very call that created the outcome. */
struct error *outcome_fence_own(struct dataset *dataset, const char *name, bool *is_own) MUST_USE;
/*
 * As outcome_fence(), but the objects with these tokens stay. `is_final` says that the writer has
 * not sent its payload or manifest and never will, so its name needs no grace period.
 */
struct error *outcome_suspend(struct dataset *dataset, const char *name,
			      const struct strlist *tokens, bool is_final, json_t **out) MUST_USE;
/* Puts a tombstone over any outcome. With `leaves_gap`, whoever clears the name records a gap. */
struct error *outcome_revoke(struct dataset *dataset, const char *name, bool leaves_gap) MUST_USE;
/* Puts a tombstone over a suspended save, and carries over whether that was final. */
struct error *outcome_retire(struct dataset *dataset, const char *name, bool is_final) MUST_USE;
/* If `err` is damage, adds what to do about a name whose outcome cannot be used. */
struct error *outcome_hint_damage(const struct dataset *dataset, const char *name,
				  struct error *err) MUST_USE;
bool outcome_is_tombstone(const json_t *outcome);
bool outcome_leaves_gap(const json_t *outcome);
bool outcome_is_suspended(const json_t *outcome);
bool outcome_is_final(const json_t *outcome);
/* Is it an outcome, and no manifest? */
bool outcome_ends_writer(const json_t *outcome);
/* Adds the tokens whose objects the outcome keeps. A suspended save has at least one. */
void outcome_kept_tokens(const json_t *outcome, struct strlist *out);

/*
 * A suspended save is a name that is no version, but whose writer's objects stay for a rerun.
 * suspend.h makes one, resume.h builds on it, and this file reads it and ends it.
 */
#pragma once

#include "core/dataset/claim.h"

struct suspension {
	char *name;	       /* NULL if there is no such save */
	struct strlist tokens; /* of the objects that stay, sorted */
	bool is_final;	       /* as in outcome_suspend() */
	bool is_moved;	       /* set by the caller: another suspended save now keeps the tokens */
};

/* Replaces what `out` held. */
struct error *suspension_read(struct dataset *dataset, const char *name, struct suspension *out)
	MUST_USE;
/*
 * Replaces the outcome by a tombstone if it is still the same, so that the collector takes the
 * objects that no version names. Clears the name too if that `is_overdue`, or if the save is final.
 */
struct error *suspension_retire(struct dataset *dataset, const struct suspension *suspension,
				bool is_overdue) MUST_USE;
void suspension_release(struct suspension *suspension);

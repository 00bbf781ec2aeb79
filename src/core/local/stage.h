/*
 * The hidden folder in which a load or an update gathers files before the user sees any. Only its
 * owner can enter it. If a large transfer is cut off the folder stays, and the next transfer to the
 * same target takes it over.
 *
 * A stage has a fixed name, either beside its target or inside. If another run is using that name,
 * or it is not a private folder of this user's, the stage gets a random name instead.
 */
#pragma once

#include "store/store.h"

/* A transfer is worth going on with from this size on. Each file adds the cost of a request. */
#define STAGE_WORTH_KEEPING (4 * MIB)
#define STAGE_COST_OF_FILE (4 * KIB)

/* Zeroed, it is closed. */
struct stage {
	struct store *folder;
	struct store *payload;	/* where this run's file or tree goes; it is not made yet */
	struct strlist earlier; /* the payloads of earlier runs, as keys in `folder` */
	char *journal;		/* the path for journal.h; NULL if no later run could use it */
	char *tenant;		/* the file that shows that this run has the folder, or NULL */
	int lock;
};

/* `target` is absolute, and has no symbolic link in it. */
struct error *stage_open(const char *target, bool inside, struct stage *out) MUST_USE;
/* Frees the disk of what earlier runs have left, and this one has not taken. */
struct error *stage_drop_earlier(struct stage *stage) MUST_USE;
/*
 * Call it once the payload is written. A user may have deleted the folder, or a host that cannot
 * see our lock taken it over. The payload would then lack files, and still pass for whole.
 */
struct error *stage_check_ours(const struct stage *stage) MUST_USE;
/* Takes a stage out of a directory that is about to be removed, where that can be done. */
void stage_move_beside(struct stage *stage, const char *target);
/* Removes the folder, or else keeps it and says so in the hint of `err`, which it returns. */
struct error *stage_close(struct stage *stage, struct error *err) MUST_USE;
/* Closes the stage, and leaves the folder as it is. */
void stage_release(struct stage *stage);

/* Does the directory hold a stage that stage_open() would take over? */
bool stage_is_left_in(const char *target);
/* Removes what the user's ended runs have left for the target. */
void stage_sweep(const char *target);

/* Is it a failure that need not come again, and that says nothing against the bytes so far? */
static inline bool is_cut_off(const struct error *err)
{
	return error_is(err, ERR_INTERRUPTED) || error_is(err, ERR_TRANSIENT) ||
	       error_is(err, ERR_DENIED);
}

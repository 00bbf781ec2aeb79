/*
 * The steps of the Writing protocol. write/publish.c takes them in their order.
 *
 * A prune that is forced, or has a short grace period, may clear the name of a writer that still
 * lives, and leave no tombstone to stop it. The writer finds out when its claim is missing, so the
 * claim is written only once. The heartbeat touches a second claim, under another token.
 */
#pragma once

#include "core/dataset/heartbeat.h"
#include "core/version/search.h"
#include "core/version/version.h"
#include "core/write/lifeline.h"

/* How far a writer has come, which decides what has to be undone if it stops there. */
enum writer_state {
	WRITER_SCOUTING,
	WRITER_CLAIMED,
	WRITER_BUILDING_ASIDE,
	WRITER_IN_PLACE, /* the version's folder has something in it */
	WRITER_IN_DOUBT, /* the manifest has been sent, and nobody may know yet whether it landed */
	WRITER_FENCED,	 /* the manifest has been sent, and a fence has won */
	WRITER_WITHDRAWN,  /* it has created its own tombstone, before sending any payload */
	WRITER_LEFT,	   /* it is suspended, or is left for another command to suspend */
	WRITER_UNFINISHED, /* the version exists, but its job is yet to be finished */
	WRITER_PUBLISHED,
};

struct writer {
	struct dataset *dataset;
	enum writer_state state;
	char name[NAME_SIZE];
	char token[TOKEN_SIZE];
	enum claim_kind kind;
	/* Set before entering: the writer is not derived, but must see earlier derived commits. */
	bool heeds_derived;
	/* As last listed. */
	struct claims claims;
	struct history history;
	int64_t newest; /* the time of the newest name seen */
	bool saw_versions;
	unsigned missing_dirs;
	int64_t written; /* the store's time, if a slow clock has given too old a name; or 0 */

	char *claim; /* the key, from the moment that the claim may exist */
	char heartbeat_token[TOKEN_SIZE];
	struct heartbeat *heartbeat;
	_Atomic int64_t claim_seen_at; /* by clock_elapsed() */
	pthread_mutex_t claim_lock;
	unsigned unanswered; /* store_unanswered() when building began */

	/* For suspend.h. */
	uint32_t work;	      /* as in struct resumable */
	char *progress_claim; /* the key, from the moment that the claim may exist */
	bool has_shown_progress, is_closing, has_stopped;
	struct lifeline *lifeline;
	pthread_mutex_t progress_lock;
};

/* Lists the claims and the newest names. Fails if the place is no dataset and cannot become one. */
struct error *writer_scout(struct writer *writer, struct dataset *dataset) MUST_USE;
/*
 * Claims a name and lists again, so that of two writers who want the same name at least one sees
 * the other. A NULL `name` takes the next free name. A given name that is taken is ERR_CONFLICT.
 */
struct error *writer_enter(struct writer *writer, enum claim_kind kind, const char *name) MUST_USE;
/*
 * The only way to a version whose bytes the new version may use. Call it after writer_enter(): a
 * prune that ran before the claim could not know of this writer, and may have taken the base.
 *
 * If `base` is a version that was seen earlier, this looks again, and makes it VERSION_GONE unless
 * it is still the same. If `base` is zeroed, this finds the latest, if any. A derived commit waits
 * for all earlier writers first, or its version would undo their changes.
 */
struct error *writer_take_base(struct writer *writer, int64_t deadline, struct version *base)
	MUST_USE;
/* Gives the key at which to build the payload. From now on, there may be something to undo. */
char *writer_start_payload(struct writer *writer);
/*
 * Call it before anything appears in the version's folder, since an unclaimed folder passes for a
 * foreign version. Fails if the name has been cleared. Thread-safe; asks at most once a second.
 */
struct error *writer_check_claim(struct writer *writer) MUST_USE;
/* As writer_check_claim(), but always asks. A claim that is gone gives writer_taken_for_dead(). */
struct error *writer_require_claim(struct writer *writer) MUST_USE;
struct error *writer_taken_for_dead(const struct writer *writer) MUST_USE;
/* Makes the payload durable, and renames it into place if it was built aside. */
struct error *writer_place(struct writer *writer) MUST_USE;
/*
 * Adds to the header what only the writer knows, and creates the manifest if the name has no
 * outcome yet. That is the commit point.
 */
struct error *writer_decide(struct writer *writer, const struct record *manifest) MUST_USE;
/* Follows writer_decide(). If this fails, the claim stays, so that others finish the job. */
struct error *writer_finish_job(struct writer *writer, const json_t *manifest) MUST_USE;
/* Replaces `err` with the true cause if another command has fenced the writer and removed files. */
struct error *writer_explain(struct writer *writer, struct error *err) MUST_USE;
/* Is it certain that this writer's manifest does not exist, and never will? */
bool writer_has_failed(const struct writer *writer);
/*
 * Deletes the claim and, short of the commit point, undoes everything. A prune removes what cannot
 * be undone. May be called on a zeroed writer.
 */
void writer_release(struct writer *writer);

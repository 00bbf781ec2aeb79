/*
 * The steps of the Writing protocol, whose order matters:
 *
 *   writer_scout      list, to see what is there
 *   writer_enter      claim a name, and list again to see that it is ours
 *   writer_await      derived commits only: wait for the earlier writers, and find the parent
 *   (fill)            write the payload at writer_payload_key()
 *   writer_place      make it durable, and rename it into place if it was built aside
 *   writer_decide     create the manifest: the commit point
 *   writer_release    delete the claim or, short of the commit point, undo everything
 *
 * A prune that is forced, or has a short grace period, may clear the name of a writer that still
 * lives, and leave no tombstone to stop it. The writer finds out by its claim, which it writes once
 * and never again: the heartbeat touches a second claim, under another token.
 */
#pragma once

#include "core/version/search.h"
#include "core/version/version.h"

struct writer {
	struct dataset *dataset;
	char name[NAME_SIZE];
	char token[TOKEN_SIZE];
	enum claim_kind kind;
	/* The latest listings. */
	struct claims claims;
	struct history history;

	int64_t newest; /* of all names seen */
	unsigned missing_dirs;
	char *claim; /* its key, from the moment it may exist */
	char heartbeat_token[TOKEN_SIZE];
	struct heartbeat *heartbeat;
	int64_t claim_seen_at; /* by clock_elapsed() */
	pthread_mutex_t claim_lock;
	unsigned unanswered; /* the store's count when filling began */
	bool filling, wrote_in_place, sent_outcome;
	bool decided; /* the version exists */
	bool fenced, cleared;
	bool must_finish; /* the claim outlives this writer unless its job gets finished */
};

/* Fails if the place is no dataset and cannot become one. */
struct error *writer_scout(struct writer *writer, struct dataset *dataset) MUST_USE;
/* `name` is NULL for the next one. A given name that is taken is ERR_CONFLICT. */
struct error *writer_enter(struct writer *writer, enum claim_kind kind, const char *name) MUST_USE;
/* The parent is VERSION_GONE if there is none. */
struct error *writer_await(struct writer *writer, int64_t deadline, struct version *parent)
	MUST_USE;
/* Asking for it counts as having written there. */
char *writer_payload_key(struct writer *writer);
/*
 * Comes before anything appears in the version's folder, where with no claim it would pass for a
 * foreign version. Fails if the name has been cleared. Thread-safe; asks at most once a second.
 */
struct error *writer_check_claim(struct writer *writer) MUST_USE;
struct error *writer_place(struct writer *writer) MUST_USE;
struct error *writer_decide(struct writer *writer, json_t *header, const struct filelist *files)
	MUST_USE;
/* Filling fails in odd ways once whoever has fenced the writer removes its files. This says so. */
struct error *writer_explain(struct writer *writer, struct error *err) MUST_USE;
/* May be called on a zeroed writer, and leaves one. What it cannot undo, a prune will. */
void writer_release(struct writer *writer);

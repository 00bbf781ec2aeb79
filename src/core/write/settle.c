#include "core/write/settle.h"

#include "core/dataset/name.h"
#include "core/dataset/trial.h"
#include "core/job/job.h"
#include "core/version/outcome.h"
#include "core/write/lifeline.h"

struct error *settle_discard(struct dataset *dataset, const char *name, const char *token)
{
	SCOPED(str_drop) char *work = dataset_work_key(name, token);
	SCOPED(str_drop) char *payload = dataset_payload_key(dataset, name);
	if (store_traits(dataset->store)->renames)
		TRY(store_remove_tree(dataset->store, work));
	TRY(store_abort_uploads(dataset->store, payload, TIME_LAST));
	return store_remove_tree(dataset->store, name);
}

/*
 * On a server that ignores create-if-absent, a fence could overwrite the manifest of a writer that
 * was only slow. On such a server a writer has the whole grace period, and not just the lease.
 */
static struct error *is_overdue(struct dataset *dataset, const struct claims *claims,
				const char *name, struct claims *fresh, bool *out)
{
	int64_t now;
	TRY(trial_store_time(dataset, &now));
	int64_t cut_off = now - (dataset->create_holds ? dataset->lease : dataset->grace);
	/* The listing may be older than the writer's last heartbeat, so list again. */
	if (claims_last_heard(claims, name, CLAIM_WRITERS) < cut_off)
		TRY(claims_list(dataset, fresh));
	int64_t last_heard = claims_last_heard(fresh, name, CLAIM_WRITERS);
	*out = last_heard != TIME_NONE && last_heard < cut_off;
	return NULL;
}

static struct error *suspend(struct dataset *dataset, const char *name, struct resumable *writer,
			     bool is_final, json_t **outcome)
{
	struct strlist tokens = { &(char *){ writer->token }, 1 };
	TRY(outcome_suspend(dataset, name, &tokens, is_final, outcome));
	lifeline_forget(writer->token);
	return NULL;
}

/* Gives no outcome if the writer may still be at work. */
static struct error *fence_if_dead(struct dataset *dataset, const struct claims *claims,
				   const char *name, json_t **outcome)
{
	SCOPED(claims_release) struct claims fresh = { 0 };
	struct resumable writer;
	enum lifeline_state state = claims_find_resumable(claims, name, &writer)
					    ? lifeline_look(writer.token)
					    : LIFELINE_UNKNOWN;
	if (state == LIFELINE_DIED_EARLY || state == LIFELINE_DIED_LATE)
		return suspend(dataset, name, &writer, state == LIFELINE_DIED_EARLY, outcome);
	bool overdue;
	TRY(is_overdue(dataset, claims, name, &fresh, &overdue));
	if (!overdue)
		return NULL;
	if (claims_find_resumable(&fresh, name, &writer))
		return suspend(dataset, name, &writer, false, outcome);
	return outcome_fence(dataset, name, outcome);
}

static struct error *discard_all(struct dataset *dataset, const struct claims *claims,
				 const char *name)
{
	struct claims on = claims_on(claims, name);
	for (size_t i = 0; i < on.count; i++)
		if (on.items[i].kind & CLAIM_WRITERS)
			TRY(settle_discard(dataset, name, on.items[i].token));
	return NULL;
}

struct error *settle(struct dataset *dataset, const struct claims *claims, const char *name,
		     enum settlement *out)
{
	SCOPED(record_release) struct record outcome = { 0 };
	*out = SETTLED_NOT_YET;
	TRY(outcome_read(dataset, name, RECORD_HEADER, &outcome));
	if (!outcome.header)
		TRY(fence_if_dead(dataset, claims, name, &outcome.header));
	if (!outcome.header)
		return NULL;
	if (outcome_ends_writer(outcome.header)) {
		*out = SETTLED_DEAD;
		/* A final save has no payload, and its rerun may be using the name by now. */
		return outcome_is_final(outcome.header) ? NULL : discard_all(dataset, claims, name);
	}
	*out = SETTLED_PUBLISHED;
	/*
	 * If the claim of the manifest's writer is gone, either the job is finished already, or the
	 * name was cleared before the manifest landed. Finishing the job of a cleared name would
	 * throw its staged files away.
	 */
	if (claims_have_writer(claims, name, record_text(outcome.header, "token")))
		TRY(job_finish(dataset, name, outcome.header));
	SCOPED(strlist_release) struct strlist keys = { 0 };
	claims_keys(claims, name, CLAIM_WRITERS, &keys);
	return store_remove_files(dataset->store, &keys);
}

struct error *settle_await(struct dataset *dataset, struct claims *claims, const char *name,
			   const char *token, int64_t deadline)
{
	for (int64_t pause = 5; claims_have_writer(claims, name, token);
	     pause = LESSER(pause * 3 / 2, SECOND)) {
		enum settlement settlement;
		TRY(settle(dataset, claims, name, &settlement));
		if (settlement != SETTLED_NOT_YET)
			return NULL;
		int64_t now = clock_elapsed();
		if (now >= deadline)
			return error_hint(error_new(ERR_CONFLICT,
						    "gave up waiting for the writer of %s in %s",
						    name, dataset->url),
					  "try again, or allow more time with --wait");
		TRY(clock_sleep(LESSER(pause, deadline - now)));
		TRY(claims_list(dataset, claims));
	}
	return NULL;
}

struct error *settle_await_all(struct dataset *dataset, int64_t deadline)
{
	SCOPED(claims_release) struct claims claims = { 0 };
	SCOPED(strlist_release) struct strlist names = { 0 };
	TRY(claims_list(dataset, &claims));
	for (size_t i = 0; i < claims.count; i++)
		if (claims.items[i].kind & CLAIM_WRITERS)
			strlist_add(&names, claims.items[i].version);
	strlist_sort(&names);
	for (size_t i = 0; i < names.count; i++)
		TRY(settle_await(dataset, &claims, names.items[i], NULL, deadline));
	return NULL;
}

/*
 * A writer's claim goes first, and its tombstone after the payload. So by the time that the
 * tombstone no longer stops a writer that still lives, the writer finds claim and payload gone.
 */
struct error *settle_clear(struct dataset *dataset, const struct strlist *names,
			   const struct claims *claims)
{
	SCOPED(strlist_release) struct strlist writers = { 0 }, outcomes = { 0 }, others = { 0 };
	for (size_t i = 0; i < names->count; i++) {
		claims_keys(claims, names->items[i], CLAIM_WRITERS, &writers);
		strlist_take(&outcomes, dataset_outcome_key(names->items[i]));
		claims_keys(claims, names->items[i], CLAIM_ANY & ~CLAIM_WRITERS, &others);
	}
	TRY(store_remove_files(dataset->store, &writers));
	TRY(store_remove_dirs(dataset->store, names));
	TRY(store_remove_files(dataset->store, &outcomes));
	return store_remove_files(dataset->store, &others);
}

int64_t settle_deadline(int64_t wait)
{
	return wait == WAIT_FOREVER ? wait : clock_elapsed() + wait;
}

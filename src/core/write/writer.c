/* The last steps of a writer: building the payload, the commit point, and undoing. */
#include "core/write/writer.h"

#include "base/interrupt.h"
#include "core/dataset/heartbeat.h"
#include "core/dataset/tidy.h"
#include "core/dataset/trial.h"
#include "core/job/finish.h"
#include "core/version/outcome.h"
#include "core/write/settle.h"

#define CHECK_CLAIM_EVERY SECOND

static char *payload_key(const struct writer *writer)
{
	return store_traits(writer->dataset->store)->renames
		       ? dataset_work_key(writer->name, writer->token)
		       : dataset_payload_key(writer->dataset, writer->name);
}

char *writer_start_payload(struct writer *writer)
{
	struct store *store = writer->dataset->store;
	writer->unanswered = store_unanswered(store);
	writer->state = store_traits(store)->renames ? WRITER_BUILDING_ASIDE : WRITER_IN_PLACE;
	return payload_key(writer);
}

static struct error *taken_for_dead(const struct writer *writer)
{
	return error_hint(
		error_new(ERR_CONFLICT,
			  "version %s of %s was not published: another command took this "
			  "writer for dead",
			  writer->name, writer->dataset->url),
		"run it again; a writer that is silent for longer than the DSVER_LEASE or "
		"DSVER_GRACE of any other command counts as dead");
}

static struct error *find_claim(struct writer *writer, bool *found)
{
	int64_t began = clock_elapsed();
	struct error *err =
		store_stat(writer->dataset->store, writer->claim, &(struct store_info){ 0 });
	*found = !err;
	if (*found)
		writer->claim_seen_at = began;
	return error_ignore(err, ERR_NOT_FOUND);
}

static struct error *require_claim(struct writer *writer)
{
	bool found;
	TRY(find_claim(writer, &found));
	return found ? NULL : taken_for_dead(writer);
}

struct error *writer_check_claim(struct writer *writer)
{
	pthread_mutex_lock(&writer->claim_lock);
	bool due = clock_elapsed() - writer->claim_seen_at >= CHECK_CLAIM_EVERY;
	struct error *err = due ? require_claim(writer) : NULL;
	pthread_mutex_unlock(&writer->claim_lock);
	return err;
}

struct error *writer_place(struct writer *writer)
{
	struct store *store = writer->dataset->store;
	SCOPED(str_drop) char *key = payload_key(writer);
	TRY(store_flush_one(store, key));
	TRY(interrupt_check());
	if (!store_traits(store)->renames)
		return NULL;
	TRY(writer_check_claim(writer));
	writer->state = WRITER_IN_PLACE;
	return dataset_place_work(writer->dataset, writer->name, writer->token);
}

struct error *writer_explain(struct writer *writer, struct error *err)
{
	if (!err || err->kind == ERR_INTERRUPTED || err->kind == ERR_TRANSIENT)
		return err;
	SCOPED(record_release) struct record outcome = { 0 };
	bool claimed;
	error_free(outcome_read(writer->dataset, writer->name, RECORD_HEADER, &outcome));
	SCOPED(error_drop) struct error *unknown = find_claim(writer, &claimed);
	if (!outcome_is_tombstone(outcome.header) && (claimed || unknown))
		return err;
	error_free(err);
	return taken_for_dead(writer);
}

static struct error *outcome_unknown(const struct writer *writer, struct error *err)
{
	return error_hint(err, "version %s may yet appear; 'dsver list-versions' will tell",
			  writer->name);
}

/* With no answer about our manifest, a fence makes the outcome certain one way or the other. */
static struct error *force_outcome(struct writer *writer, struct error *err, json_t **outcome)
{
	struct dataset *dataset = writer->dataset;
	INTERRUPT_HOLD_OFF();
	SCOPED(error_drop) struct error *unknown = trial_require_create(dataset, "fencing");
	if (!unknown)
		unknown = outcome_fence(dataset, writer->name, outcome);
	if (unknown)
		return outcome_unknown(writer, err);
	if (!outcome_is_tombstone(*outcome))
		return error_ignore(err, err->kind);
	writer->state = WRITER_FENCED;
	return err;
}

/* A full disk refuses a fence too. But nothing can land late if every request had its answer. */
static bool manifest_was_refused(struct writer *writer, const struct error *err)
{
	struct store *store = writer->dataset->store;
	if ((err->kind != ERR_FAILED && err->kind != ERR_DENIED) ||
	    store_unanswered(store) != writer->unanswered)
		return false;
	SCOPED(str_drop) char *key = dataset_outcome_key(writer->name);
	SCOPED(error_drop)
	struct error *missing = store_stat(store, key, &(struct store_info){ 0 });
	return error_is(missing, ERR_NOT_FOUND);
}

static bool is_own_manifest(const struct writer *writer, const json_t *outcome)
{
	return record_is(outcome, "manifest") &&
	       str_equal(record_text(outcome, "token"), writer->token);
}

/*
 * Our name may have been cleared just before the manifest landed. Clearing deletes the claim, then
 * the payload, then the tombstone, so in that case the manifest has neither claim nor payload and
 * nobody can have seen the version. A claim that is gone by itself proves nothing, since anyone may
 * delete the claim of a published version.
 */
static struct error *withdraw_if_cleared(struct writer *writer)
{
	struct dataset *dataset = writer->dataset;
	INTERRUPT_HOLD_OFF();
	bool claimed;
	TRY(find_claim(writer, &claimed));
	if (claimed)
		return NULL;
	SCOPED(record_release) struct record outcome = { 0 };
	SCOPED(str_drop) char *payload = dataset_payload_key(dataset, writer->name);
	struct error *err = store_find(dataset->store, payload, &(struct store_info){ 0 });
	if (!error_catch(&err, ERR_NOT_FOUND))
		return err;
	/* Had a prune removed the published version, it would have replaced the manifest first. */
	TRY(outcome_read(dataset, writer->name, RECORD_HEADER, &outcome));
	if (!is_own_manifest(writer, outcome.header))
		return NULL;
	TRY(outcome_revoke(dataset, writer->name, false));
	writer->state = WRITER_FENCED;
	return NULL;
}

struct error *writer_decide(struct writer *writer, const struct record *manifest)
{
	struct dataset *dataset = writer->dataset;
	SCOPED(str_drop) char *key = dataset_outcome_key(writer->name);
	json_auto_t *outcome = NULL;
	record_set(manifest->header, "payload", dataset->name);
	if (writer->written)
		record_set_number(manifest->header, "written", (uint64_t)writer->written);
	/* Whoever has cleared our name has deleted some of our files, and then the fence. */
	TRY(require_claim(writer));
	/* A server that ignores create-if-absent would let the manifest overwrite a fence. */
	if (heartbeat_lapsed(writer->heartbeat)) {
		SCOPED(record_release) struct record found = { 0 };
		TRY(outcome_read(dataset, writer->name, RECORD_HEADER, &found));
		outcome = TAKE(found.header);
	}
	struct error *err = outcome ? NULL : record_create(dataset, key, manifest, &outcome);
	if (err && manifest_was_refused(writer, err))
		return err;
	writer->state = WRITER_IN_DOUBT;
	if (err)
		TRY(force_outcome(writer, err, &outcome));
	if (outcome_is_tombstone(outcome))
		writer->state = WRITER_FENCED;
	if (!is_own_manifest(writer, outcome))
		return taken_for_dead(writer);
	TRY(outcome_unknown(writer, withdraw_if_cleared(writer)));
	if (writer->state == WRITER_FENCED)
		return taken_for_dead(writer);
	writer->state = WRITER_UNFINISHED;
	return NULL;
}

struct error *writer_finish_job(struct writer *writer, const json_t *manifest)
{
	TRY(job_finish(writer->dataset, writer->name, manifest));
	writer->state = WRITER_PUBLISHED;
	return NULL;
}

bool writer_has_failed(const struct writer *writer)
{
	return writer->state < WRITER_IN_DOUBT || writer->state == WRITER_FENCED;
}

/*
 * Deleting the folder without a tombstone is safe only if nothing else can happen to it: no write
 * of ours may still land there, and nobody may have given the name to another writer.
 */
static bool needs_fence(struct writer *writer)
{
	if (writer->state != WRITER_IN_PLACE)
		return writer->state == WRITER_FENCED;
	if (heartbeat_lapsed(writer->heartbeat) ||
	    store_unanswered(writer->dataset->store) != writer->unanswered)
		return true;
	SCOPED(error_drop) struct error *unclaimed = require_claim(writer);
	return unclaimed != NULL;
}

static struct error *fence_and_discard(struct writer *writer)
{
	struct dataset *dataset = writer->dataset;
	json_auto_t *outcome = NULL;
	SCOPED(str_drop) char *second_claim = writer_heartbeat_key(writer);
	/* A tombstone stays for the grace period only beside a claim. */
	bool claimed;
	SCOPED(error_drop) struct error *unknown = find_claim(writer, &claimed);
	if (!claimed && !unknown)
		TRY(store_touch(dataset->store, second_claim));
	if (writer->state != WRITER_FENCED)
		TRY(outcome_fence(dataset, writer->name, &outcome));
	if (record_is(outcome, "manifest"))
		return NULL;
	return settle_discard(dataset, writer->name, writer->token);
}

static struct error *abandon(struct writer *writer)
{
	struct dataset *dataset = writer->dataset;
	if (needs_fence(writer))
		return fence_and_discard(writer);
	SCOPED(str_drop) char *work = dataset_work_key(writer->name, writer->token);
	if (writer->state == WRITER_IN_PLACE)
		TRY(settle_discard(dataset, writer->name, writer->token));
	else if (writer->state == WRITER_BUILDING_ASIDE)
		TRY(store_remove_tree(dataset->store, work));
	TRY(writer_delete_claim(writer));
	tidy_dataset(dataset, writer->missing_dirs);
	return NULL;
}

void writer_release(struct writer *writer)
{
	/* In the other states the claim stays, so that the next command settles the name. */
	bool published = writer->state == WRITER_PUBLISHED;
	if (writer->claim && (published || writer_has_failed(writer))) {
		INTERRUPT_HOLD_OFF();
		error_free(published ? writer_delete_claim(writer) : abandon(writer));
	}
	heartbeat_drop(&writer->heartbeat);
	free(writer->claim);
	claims_release(&writer->claims);
	history_release(&writer->history);
	*writer = (struct writer){ 0 };
}

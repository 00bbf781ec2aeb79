#include "core/write/writer.h"

#include <assert.h>

#include "base/interrupt.h"
#include "base/pool.h"
#include "core/dataset/hint.h"
#include "core/dataset/keyring.h"
#include "core/dataset/recognize.h"
#include "core/dataset/tidy.h"
#include "core/dataset/trial.h"
#include "core/job/job.h"
#include "core/read/resolve.h"
#include "core/version/manifest.h"
#include "core/version/outcome.h"
#include "core/version/renamed.h"
#include "core/write/settle.h"

#define LONGEST_BACK_OFF 32
#define CHECK_CLAIM_EVERY SECOND

static void note_name(struct writer *writer, int64_t time)
{
	writer->newest = GREATER(writer->newest, time);
}

static struct error *list_claims(struct writer *writer)
{
	TRY(claims_list(writer->dataset, &writer->claims));
	for (size_t i = 0; i < writer->claims.count; i++)
		note_name(writer, name_time(writer->claims.items[i].version));
	return NULL;
}

static struct error *search_versions(struct writer *writer, int64_t *newest)
{
	history_release(&writer->history);
	history_start(&writer->history, writer->dataset, TIME_LAST);
	writer->history.wants_one = true;
	return history_peek(&writer->history, newest);
}

static struct error *scout_claims(void *writer)
{
	return list_claims(writer);
}

/* These listings only suggest a name, so they may overlap, unlike those that follow the claim. */
static struct error *list_both(struct writer *writer, int64_t *newest)
{
	if (store_traits(writer->dataset->store)->local) {
		TRY(list_claims(writer));
		return search_versions(writer, newest);
	}
	struct async claims;
	async_start(&claims, scout_claims, writer);
	struct error *err = search_versions(writer, newest);
	return error_first(err, async_wait(&claims));
}

struct error *writer_scout(struct writer *writer, struct dataset *dataset)
{
	*writer = (struct writer){ .dataset = dataset,
				   .newest = TIME_NONE,
				   .claim_lock = PTHREAD_MUTEX_INITIALIZER,
				   .progress_lock = PTHREAD_MUTEX_INITIALIZER };
	int64_t newest = TIME_NONE;
	TRY(list_both(writer, &newest));
	note_name(writer, newest);
	writer->saw_versions = newest != TIME_NONE;
	if (writer->newest != TIME_NONE)
		return NULL;
	TRY(dataset_check_vacant(dataset));
	return tidy_count_missing(dataset->store, &writer->missing_dirs);
}

static char *heartbeat_key(const struct writer *writer)
{
	return claim_key(writer->name, writer->heartbeat_token, writer->kind);
}

static struct error *write_claim(struct writer *writer)
{
	random_token(writer->token);
	random_token(writer->heartbeat_token);
	writer->claim = claim_key(writer->name, writer->token, writer->kind);
	writer->claim_seen_at = clock_elapsed();
	TRY(store_touch(writer->dataset->store, writer->claim));
	SCOPED(str_drop) char *key = heartbeat_key(writer);
	writer->heartbeat = heartbeat_start(writer->dataset, key, writer->claim_seen_at);
	return NULL;
}

static struct error *delete_claim(struct writer *writer)
{
	SCOPED(strlist_release) struct strlist keys = { 0 };
	if (writer->heartbeat && heartbeat_stop(TAKE(writer->heartbeat)))
		strlist_take(&keys, heartbeat_key(writer));
	if (writer->progress_claim)
		strlist_add(&keys, writer->progress_claim);
	strlist_take(&keys, TAKE(writer->claim));
	return store_remove_files(writer->dataset->store, &keys);
}

/*
 * Another claim on our name is a clash. So is a derived commit with a later name: that commit may
 * not have seen our claim, and would then build on an older version and drop our changes.
 */
static bool claims_clash(const struct writer *writer, bool heed_derived)
{
	for (size_t i = 0; i < writer->claims.count; i++) {
		const struct claim *claim = &writer->claims.items[i];
		int order = strcmp(claim->version, writer->name);
		bool ours = str_equal(claim->token, writer->token) ||
			    str_equal(claim->token, writer->heartbeat_token);
		if (!ours &&
		    (order == 0 || (heed_derived && order > 0 && claim->kind == CLAIM_DERIVE)))
			return true;
	}
	return false;
}

static struct error *versions_clash(struct writer *writer, bool *clash)
{
	int64_t time = name_time(writer->name), newest = TIME_NONE;
	if (writer->kind == CLAIM_DERIVE || writer->heeds_derived) {
		TRY(search_versions(writer, &newest));
	} else {
		SCOPED(times_release) struct times later = { 0 };
		TRY(history_between(writer->dataset, time, TIME_LAST, &later));
		if (later.count)
			newest = later.items[later.count - 1];
	}
	note_name(writer, newest);
	*clash = newest >= time;
	return NULL;
}

/* Our own claim in the listing shows the time by the store's clock. */
static void note_slow_clock(struct writer *writer)
{
	int64_t claimed = claims_last_heard(&writer->claims, writer->name, writer->kind);
	writer->written = claimed > name_time(writer->name) + CLOCK_SLACK ? claimed : 0;
}

static struct error *try_next_name(struct writer *writer, bool *clash)
{
	if (writer->newest == TIME_LAST)
		return error_new(ERR_FAILED, "%s has a version with the last possible name",
				 writer->dataset->url);
	name_format(GREATER(clock_now(), writer->newest + 1), writer->name);
	TRY(write_claim(writer));
	TRY(list_claims(writer));
	note_slow_clock(writer);
	TRY(versions_clash(writer, clash));
	*clash |= claims_clash(writer, true);
	return NULL;
}

static struct error *check_unused(struct writer *writer)
{
	struct dataset *dataset = writer->dataset;
	SCOPED(strlist_release) struct strlist inside = { 0 };
	SCOPED(record_release) struct record outcome = { 0 };
	TRY(store_list_names(dataset->store, writer->name, &inside));
	TRY(outcome_read(dataset, writer->name, RECORD_HEADER, &outcome));
	bool claimed = !writer->claim && claims_have(&writer->claims, writer->name, CLAIM_ANY);
	if (!inside.count && !outcome.header && !claimed)
		return NULL;
	if (inside.count && (outcome.header ? record_is(outcome.header, "manifest") : !claimed))
		return error_new(ERR_CONFLICT, "%s already has a version %s", dataset->url,
				 writer->name);
	SCOPED(str_drop) char *url = hint_operand(dataset->url);
	return error_hint(error_new(ERR_CONFLICT, "the name %s in %s is held by another writer",
				    writer->name, dataset->url),
			  "if that one has died, 'dsver prune %s --version %s --force' frees it",
			  url, writer->name);
}

static struct error *check_not_archived(struct writer *writer)
{
	bool is_archived;
	TRY(history_has_archive(writer->dataset, writer->name, &is_archived));
	if (!is_archived)
		return NULL;
	return error_new(ERR_CONFLICT, "%s already has a version %s, in an archive",
			 writer->dataset->url, writer->name);
}

static struct error *try_given_name(struct writer *writer, bool *clash)
{
	/* The last listing will do unless it stands in our way: the next one shows any newcomer. */
	if (claims_have(&writer->claims, writer->name, CLAIM_ANY))
		TRY(list_claims(writer));
	TRY(check_unused(writer));
	TRY(check_not_archived(writer));
	TRY(write_claim(writer));
	TRY(list_claims(writer));
	*clash = claims_clash(writer, false);
	return *clash ? NULL : check_unused(writer);
}

/*
 * A collector that we can see may have listed the claims before ours, and so knows nothing of the
 * objects that we are about to use. Deleting its claim makes the collector start over.
 */
static struct error *cancel_collectors(struct writer *writer)
{
	TRY(store_remove_files(writer->dataset->store, &writer->claims.collectors));
	writer->state = WRITER_CLAIMED;
	return NULL;
}

struct error *writer_enter(struct writer *writer, enum claim_kind kind, const char *name)
{
	writer->kind = kind;
	if (name)
		name_format(name_time(name), writer->name);
	for (int64_t factor = 1;; factor = LESSER(2 * factor, LONGEST_BACK_OFF)) {
		int64_t began = clock_elapsed();
		bool clash = false;
		TRY(interrupt_check());
		TRY(name ? try_given_name(writer, &clash) : try_next_name(writer, &clash));
		if (!clash)
			return cancel_collectors(writer);
		TRY(delete_claim(writer));
		TRY(clock_sleep(random_below((clock_elapsed() - began + 1) * factor + 1)));
		/* If the names run ahead of our clock, only a new listing gives a free one. */
		if (!name && writer->newest >= clock_now()) {
			int64_t newest = TIME_NONE;
			TRY(list_both(writer, &newest));
			note_name(writer, newest);
		}
	}
}

/* The newest name below `bound` that has a claim of these kinds, or TIME_NONE. */
static int64_t claimed_below(const struct claims *claims, enum claim_kind kinds, int64_t bound)
{
	int64_t newest = TIME_NONE;
	for (size_t i = 0; i < claims->count; i++) {
		int64_t time = name_time(claims->items[i].version);
		if (claims->items[i].kind & kinds && time < bound)
			newest = GREATER(newest, time);
	}
	return newest;
}

static struct error *await_parent(struct writer *writer, int64_t deadline, struct version *parent)
{
	struct dataset *dataset = writer->dataset;
	enum claim_kind awaited = writer->kind == CLAIM_DERIVE ? CLAIM_WRITERS : CLAIM_DERIVE;
	for (int64_t time = name_time(writer->name);;) {
		int64_t listed, claimed = claimed_below(&writer->claims, awaited, time);
		TRY(history_peek(&writer->history, &listed));
		time = GREATER(listed, claimed);
		version_release(parent);
		if (time == TIME_NONE)
			return NULL;
		if (time == listed)
			TRY(history_next(&writer->history, &listed));
		char name[NAME_SIZE];
		name_format(time, name);
		if (time == claimed) {
			SCOPED(claims_release) struct claims current = { 0 };
			TRY(claims_list(dataset, &current));
			TRY(settle_await(dataset, &current, name, NULL, deadline));
		}
		/* A commit that keeps none of the parent's files may trust the listing. */
		bool in_listing = writer->kind != CLAIM_DERIVE && time != claimed;
		TRY(version_look(dataset, name,
				 (struct look){ RECORD_WHOLE, in_listing, .thorough = true },
				 parent));
		TRY(renamed_check_by(dataset, parent));
		TRY(version_check_not_lost(dataset, parent));
		if (parent->state == VERSION_VISIBLE)
			return NULL;
	}
}

/* A name can be used again after a prune, so only the token shows that the base is the same. */
static struct error *look_again(struct dataset *dataset, struct version *base)
{
	SCOPED(record_release) struct record now = { 0 };
	if (!base->manifest)
		return NULL;
	TRY(outcome_read(dataset, base->name, RECORD_HEADER, &now));
	if (!record_is(now.header, "manifest") ||
	    !str_equal(record_text(now.header, "token"), record_text(base->manifest, "token")))
		base->state = VERSION_GONE;
	return NULL;
}

struct error *writer_take_base(struct writer *writer, int64_t deadline, struct version *base)
{
	assert(writer->state == WRITER_CLAIMED);
	if (base->name)
		return look_again(writer->dataset, base);
	if (writer->kind == CLAIM_DERIVE || writer->heeds_derived)
		return await_parent(writer, deadline, base);
	/* A search that has given the latest version already would go on with the one before. */
	int64_t newest;
	if (writer->history.taken)
		TRY(search_versions(writer, &newest));
	return resolve_newest(&writer->history, RECORD_WHOLE, base);
}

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

struct error *writer_taken_for_dead(const struct writer *writer)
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

struct error *writer_require_claim(struct writer *writer)
{
	bool found;
	TRY(find_claim(writer, &found));
	return found ? NULL : writer_taken_for_dead(writer);
}

struct error *writer_check_claim(struct writer *writer)
{
	pthread_mutex_lock(&writer->claim_lock);
	bool due = clock_elapsed() - writer->claim_seen_at >= CHECK_CLAIM_EVERY;
	struct error *err = due ? writer_require_claim(writer) : NULL;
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
	if (!outcome_ends_writer(outcome.header) && (claimed || unknown))
		return err;
	error_free(err);
	return writer_taken_for_dead(writer);
}

static struct error *outcome_unknown(const struct writer *writer, struct error *err)
{
	return error_hint(err, "version %s may yet appear; 'dsver list-versions' will tell",
			  writer->name);
}

/* If the manifest's write has had no answer, a fence decides the outcome one way or the other. */
static struct error *force_outcome(struct writer *writer, struct error *err, json_t **outcome)
{
	struct dataset *dataset = writer->dataset;
	INTERRUPT_HOLD_OFF();
	SCOPED(error_drop) struct error *unknown = trial_require_create(dataset, "fencing");
	struct strlist tokens = { &(char *){ writer->token }, 1 };
	if (!unknown)
		unknown = writer->progress_claim
				  ? outcome_suspend(dataset, writer->name, &tokens, false, outcome)
				  : outcome_fence(dataset, writer->name, outcome);
	if (unknown)
		return outcome_unknown(writer, err);
	if (!outcome_ends_writer(*outcome))
		return error_ignore_any(err);
	writer->state = WRITER_FENCED;
	return err;
}

/* A full disk refuses a fence too. But if every request had an answer, nothing can land late. */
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
	SCOPED(record_release) struct record sealed = { 0 };
	if (dataset_is_encrypted(dataset)) {
		TRY(manifest_seal(dataset, writer->name, manifest, &sealed));
		manifest = &sealed;
	}
	/* Whoever has cleared our name has deleted some of our files, and then the fence. */
	TRY(writer_require_claim(writer));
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
	if (outcome_ends_writer(outcome))
		writer->state = WRITER_FENCED;
	if (!is_own_manifest(writer, outcome))
		return writer_taken_for_dead(writer);
	TRY(outcome_unknown(writer, withdraw_if_cleared(writer)));
	if (writer->state == WRITER_FENCED)
		return writer_taken_for_dead(writer);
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
	return writer->state < WRITER_IN_DOUBT || writer->state == WRITER_FENCED ||
	       writer->state == WRITER_WITHDRAWN;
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
	SCOPED(error_drop) struct error *unclaimed = writer_require_claim(writer);
	return unclaimed != NULL;
}

static struct error *fence_and_discard(struct writer *writer)
{
	struct dataset *dataset = writer->dataset;
	json_auto_t *outcome = NULL;
	SCOPED(str_drop) char *second_claim = heartbeat_key(writer);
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
	TRY(delete_claim(writer));
	SCOPED(str_drop) char *outcome = dataset_outcome_key(writer->name);
	if (writer->state == WRITER_WITHDRAWN)
		TRY(store_remove(dataset->store, outcome));
	tidy_dataset(dataset, writer->missing_dirs);
	return NULL;
}

void writer_release(struct writer *writer)
{
	/* In the other states the claim stays, so that the next command settles the name. */
	bool published = writer->state == WRITER_PUBLISHED;
	if (writer->claim && (published || writer_has_failed(writer))) {
		INTERRUPT_HOLD_OFF();
		error_free(published ? delete_claim(writer) : abandon(writer));
	}
	heartbeat_drop(&writer->heartbeat);
	lifeline_end(writer->lifeline,
		     writer->state == WRITER_LEFT || writer->state == WRITER_IN_DOUBT);
	free(writer->progress_claim);
	free(writer->claim);
	claims_release(&writer->claims);
	history_release(&writer->history);
	*writer = (struct writer){ 0 };
}

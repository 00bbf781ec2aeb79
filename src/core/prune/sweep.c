#include "core/prune/sweep.h"

#include "base/path.h"
#include "base/pool.h"
#include "core/dataset/keyring.h"
#include "core/dataset/name.h"
#include "core/dataset/trial.h"
#include "core/job/job.h"
#include "core/version/gap.h"
#include "core/version/outcome.h"
#include "core/write/commit.h"
#include "core/write/settle.h"
#include "core/write/suspension.h"

struct sweeper {
	struct dataset *dataset;
	bool dry_run;
	struct swept *swept;
	int64_t now; /* by the store's clock, from before any listing */
	bool knows_time;
	struct claims *claims;
	bool live_work, force;
};

void swept_release(struct swept *swept)
{
	strlist_release(&swept->leftovers);
	strlist_release(&swept->versions);
}

/* Reading the store's clock takes a write, which a dry run spares until an age matters. */
static int64_t silence_since(struct sweeper *sweeper, int64_t last_heard)
{
	if (!sweeper->knows_time)
		error_free(trial_prune_time(sweeper->dataset, true, &sweeper->now));
	sweeper->knows_time = true;
	return sweeper->now - last_heard;
}

static bool is_past_grace(struct sweeper *sweeper, int64_t last_heard)
{
	return last_heard == TIME_NONE ||
	       silence_since(sweeper, last_heard) >= sweeper->dataset->grace;
}

/* Notes a leftover, and returns whether to delete it, which a dry run does not. */
static bool take(struct sweeper *sweeper, const char *what, const char *name)
{
	strlist_take(&sweeper->swept->leftovers, str_format("%s %s", what, name));
	return !sweeper->dry_run;
}

/* A name with claims, and what it has for an outcome. */
struct claimed {
	struct dataset *dataset;
	const char *name;
	bool has_outcome, suspended, revoked, leaves_gap;
};

static struct error *read_outcome(size_t index, void *names)
{
	struct claimed *claimed = (struct claimed *)names + index;
	SCOPED(record_release) struct record outcome = { 0 };
	TRY(outcome_read(claimed->dataset, claimed->name, RECORD_HEADER, &outcome));
	claimed->has_outcome = outcome.header != NULL;
	claimed->suspended = outcome_is_suspended(outcome.header);
	claimed->revoked = outcome_is_tombstone(outcome.header);
	claimed->leaves_gap = outcome_leaves_gap(outcome.header);
	return NULL;
}

static struct error *settle_writer(struct sweeper *sweeper, struct claimed *claimed)
{
	int64_t last_heard = claims_last_heard(sweeper->claims, claimed->name, CLAIM_WRITERS);
	enum settlement settlement = SETTLED_NOT_YET;
	if (!sweeper->dry_run)
		TRY(settle(sweeper->dataset, sweeper->claims, claimed->name, &settlement));
	else if (!claimed->has_outcome &&
		 silence_since(sweeper, last_heard) > sweeper->dataset->lease)
		settlement = SETTLED_DEAD;
	sweeper->live_work |= settlement == SETTLED_NOT_YET;
	if (settlement != SETTLED_DEAD || claimed->revoked || claimed->suspended)
		return NULL;
	if (sweeper->dry_run) {
		claimed->suspended = claims_find_resumable(sweeper->claims, claimed->name,
							   &(struct resumable){ 0 });
		claimed->revoked = !claimed->suspended;
	} else {
		TRY(read_outcome(0, claimed));
	}
	if (!claimed->suspended)
		take(sweeper, "dead writer", claimed->name);
	return NULL;
}

/* A rerun that was cut off still needs the first run's objects, so the latest run's time counts. */
static int64_t last_heard_of_work(const struct claims *claims, const char *name)
{
	int64_t last = claims_last_heard(claims, name, CLAIM_WRITERS);
	struct resumable first, other;
	if (!claims_find_resumable(claims, name, &first))
		return last;
	for (size_t i = 0; i < claims->count; i++)
		if (claims_find_resumable(claims, claims->items[i].version, &other) &&
		    other.work == first.work)
			last = GREATER(last, claims->items[i].modified);
	return last;
}

static struct error *sweep_suspended(struct sweeper *sweeper, const char *name)
{
	SCOPED(suspension_release) struct suspension suspension = { 0 };
	if (!sweeper->force && !is_past_grace(sweeper, last_heard_of_work(sweeper->claims, name))) {
		/* It may have unfinished uploads. */
		sweeper->live_work = true;
		return NULL;
	}
	if (take(sweeper, "suspended save", name))
		TRY(suspension_read(sweeper->dataset, name, &suspension));
	bool is_overdue =
		is_past_grace(sweeper, claims_last_heard(sweeper->claims, name, CLAIM_WRITERS));
	return suspension.name ? suspension_retire(sweeper->dataset, &suspension, is_overdue)
			       : NULL;
}

static struct error *drop_stale_claims(struct sweeper *sweeper, const char *name)
{
	struct claims on = claims_on(sweeper->claims, name);
	for (const struct claim *claim = on.items; claim < on.items + on.count; claim++) {
		SCOPED(str_drop) char *key = claim_key(name, claim->token, claim->kind);
		if (!(claim->kind & CLAIM_WRITERS) && is_past_grace(sweeper, claim->modified) &&
		    take(sweeper, "stale claim", path_base(key)))
			TRY(store_remove(sweeper->dataset->store, key));
	}
	return NULL;
}

static struct error *sweep_claimed(struct sweeper *sweeper)
{
	const struct claims *claims = sweeper->claims;
	SCOPED(memory_drop) struct claimed *names = memory_zeroed(claims->count, sizeof(*names));
	size_t count = 0;
	SCOPED(strlist_release) struct strlist to_clear = { 0 }, gaps = { 0 };
	for (size_t i = 0; i < claims->count;
	     i += claims_on(claims, claims->items[i].version).count)
		names[count++] = (struct claimed){ sweeper->dataset, claims->items[i].version };
	TRY(pool_for(count, store_traits(sweeper->dataset->store)->width, read_outcome, names));
	for (size_t i = 0; i < count; i++) {
		struct claimed *claimed = &names[i];
		int64_t last_heard = claims_last_heard(claims, claimed->name, CLAIM_WRITERS);
		bool removed =
			last_heard == TIME_NONE && claims_have(claims, claimed->name, CLAIM_REMOVE);
		if (last_heard != TIME_NONE)
			TRY(settle_writer(sweeper, claimed));
		if (claimed->suspended)
			TRY(sweep_suspended(sweeper, claimed->name));
		if (!claimed->revoked || !is_past_grace(sweeper, last_heard))
			TRY(drop_stale_claims(sweeper, claimed->name));
		else if (take(sweeper, removed ? "half-removed version" : "held name",
			      claimed->name))
			strlist_add(&to_clear, claimed->name);
		if (removed && claimed->revoked)
			strlist_add(&sweeper->swept->versions, claimed->name);
		if (claimed->leaves_gap && !sweeper->dry_run)
			strlist_add(&gaps, claimed->name);
	}
	TRY(gaps_record(sweeper->dataset, &gaps, false));
	return settle_clear(sweeper->dataset, &to_clear, claims);
}

/* `work` was listed before the claims, and a writer claims first, so unclaimed work is dead. */
static struct error *sweep_work(struct sweeper *sweeper, const struct strlist *work)
{
	for (size_t i = 0; i < work->count; i++) {
		const char *entry = work->items[i];
		SCOPED(str_drop) char *name = name_leading(entry);
		SCOPED(str_drop) char *key = path_join(WORK_DIR, entry);
		if (name && !claims_have(sweeper->claims, name, CLAIM_WRITERS) &&
		    take(sweeper, "unfinished payload", entry))
			TRY(store_remove_tree(sweeper->dataset->store, key));
	}
	return NULL;
}

static struct error *note_time(const char *name, const struct store_info *info, void *last_heard)
{
	(void)name;
	*(int64_t *)last_heard = GREATER(*(int64_t *)last_heard, info->modified);
	return NULL;
}

/* An attempt that is still streaming shows as no file, so a job gets the whole grace period. */
static struct error *sweep_job(struct sweeper *sweeper, struct job *job)
{
	struct job_status status;
	struct store_info folder = { .modified = TIME_NONE };
	SCOPED(chain_release) struct chain chain = { 0 };
	TRY(job_look(job, &status));
	TRY(chain_read_end(job, &status, &chain.end));
	if (store_traits(job->store)->directories)
		TRY(error_ignore(store_stat(job->store, "", &folder), ERR_NOT_FOUND));
	int64_t last_heard = folder.modified;
	TRY(store_walk(job->store, "", note_time, &last_heard));
	if (!is_past_grace(sweeper, last_heard)) {
		sweeper->live_work |= !chain.end;
		return chain.end && !sweeper->dry_run ? job_drop_staged(job) : NULL;
	}
	struct error *err = chain.end || sweeper->dry_run ? NULL : job_end(job, &chain, 0);
	if (error_catch(&err, ERR_CONFLICT)) {
		sweeper->live_work = true;
		return NULL;
	}
	TRY(err);
	if (!take(sweeper, "job", job->id))
		return NULL;
	TRY(store_abort_uploads(job->store, "", TIME_LAST));
	return job_delete(job);
}

static struct error *sweep_jobs(struct sweeper *sweeper)
{
	SCOPED(strlist_release) struct strlist ids = { 0 };
	TRY(store_list_names(sweeper->dataset->store, JOBS_DIR, &ids));
	for (size_t i = 0; i < ids.count; i++) {
		SCOPED(job_drop) struct job *job = job_at(sweeper->dataset, ids.items[i]);
		if (job_began(job->id) != TIME_NONE)
			TRY(sweep_job(sweeper, job));
	}
	return NULL;
}

static struct error *sweep_temps(struct sweeper *sweeper, const char *dir, struct strlist *names)
{
	struct store *store = sweeper->dataset->store;
	TRY(store_list_names(store, dir, names));
	for (size_t i = 0; i < names->count; i++) {
		if (!str_after(names->items[i], STORE_TEMP_PREFIX))
			continue;
		SCOPED(str_drop) char *key = path_join(dir, names->items[i]);
		struct store_info info = { 0 };
		struct error *err = store_stat(store, key, &info);
		if (!err && is_past_grace(sweeper, info.modified) &&
		    take(sweeper, "temporary file", key))
			err = store_remove(store, key);
		TRY(error_ignore(err, ERR_NOT_FOUND));
	}
	return NULL;
}

/*
 * Where a job's files are moved, any command may finish the job's commit. A late command can make
 * the folder of a version that has since been removed, and die before it notices.
 */
static void sweep_empty_folders(struct sweeper *sweeper, const struct strlist *folders,
				const struct strlist *outcomes)
{
	struct store *store = sweeper->dataset->store;
	for (size_t i = 0; !sweeper->dry_run && job_moves_files(store) && i < folders->count; i++) {
		const char *name = folders->items[i];
		SCOPED(str_drop) char *outcome = str_format("%s" OUTCOME_SUFFIX, name);
		if (name_time(name) != TIME_NONE && is_past_grace(sweeper, name_time(name)) &&
		    strlist_find(outcomes, outcome) < 0 &&
		    !claims_have(sweeper->claims, name, CLAIM_ANY))
			store_tidy(store, name);
	}
}

/* Of two commands that settle or remove a name, the slower may leave a tombstone behind. */
static struct error *sweep_tombstones(struct sweeper *sweeper, const struct strlist *folders,
				      const struct strlist *outcomes)
{
	struct dataset *dataset = sweeper->dataset;
	for (size_t i = 0; i < outcomes->count; i++) {
		SCOPED(str_drop) char *name = name_leading(outcomes->items[i]);
		if (!name || strlist_find(folders, name) >= 0 ||
		    claims_have(sweeper->claims, name, CLAIM_ANY))
			continue;
		SCOPED(str_drop) char *key = dataset_outcome_key(name);
		SCOPED(record_release) struct record outcome = { 0 };
		bool torn;
		TRY(error_ignore(
			record_read_torn(dataset->store, key, RECORD_HEADER, &outcome, &torn),
			ERR_DAMAGED));
		if ((torn || outcome_ends_writer(outcome.header)) &&
		    take(sweeper, "tombstone", name))
			TRY(store_remove(dataset->store, key));
	}
	return NULL;
}

static struct error *sweep_all(struct sweeper *sweeper)
{
	static const char *const dirs[] = { RECORDS_DIR, TAGS_DIR, ARCHIVE_DIR };
	struct dataset *dataset = sweeper->dataset;
	SCOPED(strlist_release) struct strlist work = { 0 }, outcomes = { 0 }, folders = { 0 };
	for (size_t i = 0; i < COUNT_OF(dirs); i++) {
		SCOPED(strlist_release) struct strlist names = { 0 };
		TRY(sweep_temps(sweeper, dirs[i], &names));
	}
	TRY(sweep_temps(sweeper, MANIFESTS_DIR, &outcomes));
	if (store_traits(dataset->store)->renames)
		TRY(store_list_names(dataset->store, WORK_DIR, &work));
	TRY(claims_list(dataset, sweeper->claims));
	/* Deleting a collector's claim is safe: a collector that still lives only starts over. */
	if (!sweeper->dry_run) {
		TRY(store_remove_files(dataset->store, &sweeper->claims->collectors));
		claims_drop_dead_repairs(dataset, sweeper->claims, sweeper->now);
	}
	TRY(store_list_names(dataset->store, "", &folders));
	if (strlist_find(&folders, DELTA_LOG_DIR) >= 0)
		dataset->may_have_delta_log = true;
	if (!sweeper->dry_run && strlist_find(&folders, PERMISSION_PROBE) >= 0)
		TRY(store_remove(dataset->store, PERMISSION_PROBE));
	sweep_empty_folders(sweeper, &folders, &outcomes);
	TRY(sweep_tombstones(sweeper, &folders, &outcomes));
	TRY(sweep_claimed(sweeper));
	TRY(sweep_work(sweeper, &work));
	TRY(sweep_jobs(sweeper));
	if (sweeper->live_work || sweeper->dry_run)
		return NULL;
	/* Listing uploads is often not allowed, and a bucket's own rules can end them too. */
	return error_ignore(store_abort_uploads(dataset->store, "", sweeper->now - dataset->grace),
			    ERR_DENIED);
}

struct error *sweep(struct dataset *dataset, bool dry_run, bool force, struct swept *out)
{
	SCOPED(strlist_release) struct strlist records = { 0 };
	TRY(store_list_names(dataset->store, RECORDS_DIR, &records));
	if (!records.count)
		return NULL;
	/* Ask for the password before the first write, which reads the store's time. */
	if (strlist_find(&records, path_base(KEYS_DIR)) >= 0)
		TRY(keyring_unlock(dataset));
	SCOPED(claims_release) struct claims claims = { 0 };
	struct sweeper sweeper = { dataset,  dry_run, out,	     clock_now(),
				   !dry_run, &claims, .force = force };
	if (!dry_run)
		TRY(trial_store_time(dataset, &sweeper.now));
	return sweep_all(&sweeper);
}

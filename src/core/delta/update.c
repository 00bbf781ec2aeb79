#include "core/delta/update.h"

#include "base/interrupt.h"
#include "base/report.h"
#include "core/dataset/trial.h"
#include "core/delta/replay.h"
#include "core/read/resolve.h"
#include "core/version/privacy.h"

/* A reader takes two requests for each commit since the last checkpoint. */
#define CHECKPOINT_EVERY 8
/* How far back a reader can travel. The folder's listing stays within one reply. */
#define KEPT_COMMITS 100
#define MOST_ROUNDS 200
#define MOST_MISHAPS 3

void delta_update_release(struct delta_update *update)
{
	delta_log_release(&update->log);
	footers_release(&update->footers);
	delta_change_release(&update->prepared);
}

struct error *delta_find_latest(struct dataset *dataset, struct version *out)
{
	SCOPED(history_release) struct history history;
	history_start(&history, dataset, TIME_LAST);
	history.wants_one = true;
	return resolve_newest(&history, RECORD_WHOLE, out);
}

static struct error *open_log(struct delta_update *update)
{
	struct delta_log *log = &update->log;
	if (update->is_open)
		return NULL;
	delta_change_release(&update->prepared);
	TRY(delta_log_open(log));
	update->is_open = true;
	return NULL;
}

struct error *delta_update_is_due(struct delta_update *update, bool *out)
{
	const struct delta_log *log = &update->log;
	bool starts = update->wish == DELTA_START;
	*out = false;
	if (update->wish == DELTA_REMOVE || (!starts && !log->dataset->may_have_delta_log))
		return NULL;
	TRY(open_log(update));
	*out = starts || log->kind == LOG_OURS;
	if (starts && log->kind == LOG_FOREIGN)
		return error_hint(error_new(ERR_CONFLICT,
					    "%s/" DELTA_LOG_DIR " is another program's log",
					    log->dataset->url),
				  "dsver leaves it alone; move it away if it is of no more use");
	return NULL;
}

/* The owner may have closed the dataset, or have saved under a stricter umask than ours. */
static struct error *add_withheld_by_store(struct dataset *dataset, const char *version,
					   unsigned *withheld)
{
	const struct store_traits *traits = store_traits(dataset->store);
	SCOPED(str_drop) char *manifest = dataset_outcome_key(version), *pool = object_key("");
	const char *keys[] = { manifest, RECORDS_DIR, pool, version };
	for (size_t i = 0; traits->permissions && i < COUNT_OF(keys); i++) {
		struct store_info info = { 0 };
		TRY(error_ignore(privacy_stat_within(dataset, keys[i], &info), ERR_NOT_FOUND));
		*withheld |= info.withheld;
	}
	return NULL;
}

/* The log's own files may be of no use, and then the commit's version has to tell. */
static struct error *put_checkpoint(struct delta_update *update, int64_t number,
				    const struct delta_commit *commit)
{
	struct delta_log *log = &update->log;
	SCOPED(delta_files_release) struct delta_files files = { 0 };
	SCOPED(version_release) struct version version = { 0 };
	struct error *err = delta_replay(log, number, commit, &files);
	if (error_catch(&err, ERR_DAMAGED)) {
		delta_files_release(&files);
		TRY(delta_commit_look(log->dataset, commit, &version));
		err = delta_list_describe(&update->footers, delta_list_of(&version), &files);
	}
	TRY(err);
	return delta_log_put_checkpoint(log, number, commit, &files);
}

static bool needs_checkpoint(const struct delta_log *log)
{
	return log->last - log->checkpoint >= (log->head.wants_checkpoint ? 1 : CHECKPOINT_EVERY);
}

static int64_t oldest_to_keep(const struct delta_log *log)
{
	int64_t oldest = NO_COMMIT;
	if (delta_commit_is_closed(&log->head))
		return log->checkpoint;
	for (size_t i = 0; i < log->count; i++)
		if (log->items[i].kind == ENTRY_CHECKPOINT &&
		    log->items[i].number <= log->last - KEPT_COMMITS)
			oldest = log->items[i].number;
	return oldest;
}

/* A log that is removed while we write must not get a checkpoint that passes for a table. */
static struct error *take_back(const struct delta_log *log, int64_t number)
{
	SCOPED(strlist_release) struct strlist keys = { 0 };
	if (log->kind != LOG_FOREIGN || delta_log_find(log, log->last, ENTRY_COMMIT))
		return NULL;
	strlist_take(&keys, delta_log_key(number, ENTRY_CHECKPOINT));
	strlist_add(&keys, DELTA_LAST_CHECKPOINT);
	TRY(store_remove_files(log->dataset->store, &keys));
	store_tidy(log->dataset->store, DELTA_LOG_DIR);
	return NULL;
}

/*
 * Follows a commit, or stands in for a writer that died after its own. The listing comes last: our
 * number may have been free only because it had been cleaned up, or the log removed.
 */
static struct error *round_off(struct delta_update *update, bool *is_head)
{
	struct delta_log *log = &update->log;
	struct stamp birth = log->birth;
	int64_t number = log->last;
	bool checkpoints = needs_checkpoint(log);
	if (checkpoints)
		TRY(put_checkpoint(update, number, &log->head));
	TRY(delta_log_refresh(log, is_head));
	if (log->kind == LOG_OURS && !str_equal(birth.text, log->birth.text)) {
		update->must_close = true;
		*is_head = false;
	}
	if (!checkpoints)
		return NULL;
	return *is_head ? delta_log_cut(log, oldest_to_keep(log)) : take_back(log, number);
}

static void repeat_recent(const struct delta_log *log, const struct delta_files *changes,
			  struct delta_commit *commit)
{
	const struct delta_commit *head = &log->head;
	bool follows_checkpoint = log->checkpoint == log->last;
	commit->base = log->checkpoint;
	commit->has_recent = follows_checkpoint || (head->has_recent && head->base == commit->base);
	/* Those who may now read the table must not need a commit that they may not read. */
	commit->wants_checkpoint = head->metadata && head->withheld != commit->withheld;
	commit->has_recent &= !commit->wants_checkpoint;
	if (commit->has_recent && !follows_checkpoint)
		delta_files_put_all(&commit->recent, &head->recent);
	if (commit->has_recent)
		delta_files_put_all(&commit->recent, changes);
	commit->wants_checkpoint |= commit->recent.count > MOST_REPEATED_CHANGES;
}

static struct error *commit_change(struct delta_update *update, const struct version *version,
				   bool *is_head)
{
	struct delta_log *log = &update->log;
	SCOPED(delta_change_release) struct delta_change change = update->prepared;
	update->prepared = (struct delta_change){ 0 };
	SCOPED(delta_commit_release)
	struct delta_commit commit = {
		str_copy(version->name), str_copy(record_text(version->manifest, "token")),
		TAKE(change.protocol),	 TAKE(change.metadata),
		change.digest,		 change.withheld
	};
	TRY(add_withheld_by_store(log->dataset, version->name, &commit.withheld));
	repeat_recent(log, &change.files, &commit);
	TRY(delta_log_append(log, &commit, &change.files));
	update->must_commit = false;
	if (needs_checkpoint(log) && !log->head.has_recent) {
		/* The checkpoint will be made from the commits, so ours has to be listed. */
		TRY(delta_log_refresh(log, is_head));
		if (!*is_head)
			return NULL;
	}
	return round_off(update, is_head);
}

/* The next round gives the closed table a checkpoint with no files, so nothing older counts. */
static struct error *commit_closing(struct delta_update *update)
{
	SCOPED(delta_commit_release) struct delta_commit commit = { 0 };
	delta_commit_close(&update->log.head, &commit);
	TRY(delta_log_append(&update->log, &commit, &(struct delta_files){ 0 }));
	update->must_commit = update->must_close = update->is_open = false;
	return NULL;
}

/* Takes the error that says why Delta cannot describe the latest version. */
static struct error *do_without(struct delta_update *update, const struct version *latest,
				struct error *why, bool *is_done)
{
	struct delta_log *log = &update->log;
	SCOPED(error_drop)
	struct error *err = error_wrap(why, "Delta Lake cannot describe version %s of %s",
				       latest->name, log->dataset->url);
	if (log->kind == LOG_OURS && (!delta_commit_is_closed(&log->head) || update->must_commit))
		return commit_closing(update);
	if (update->wish == DELTA_START)
		return TAKE(err);
	if (!atomic_exchange(&log->dataset->has_warned_of_delta_log, true))
		report_warning("%s; its readers fail until there is a version that it can",
			       err->message);
	*is_done = true;
	return NULL;
}

static struct error *follow(struct delta_update *update, const struct version *latest,
			    bool *is_done)
{
	struct delta_log *log = &update->log;
	bool is_own = latest == update->own;
	if (delta_commit_names(&log->head, latest) && !update->must_commit) {
		*is_done = true;
		return needs_checkpoint(log) ? round_off(update, is_done) : NULL;
	}
	struct error *err = is_own && update->prepared.metadata
				    ? NULL
				    : delta_change_make(log, &update->footers, update->parent,
							delta_list_of(latest), &update->prepared);
	if (err)
		delta_change_release(&update->prepared);
	if (error_catch(&err, ERR_STOP))
		return commit_closing(update);
	if (error_is(err, ERR_UNSUPPORTED))
		return do_without(update, latest, err, is_done);
	TRY(err);
	if (log->kind == LOG_NONE) {
		TRY(trial_require_create(log->dataset, "a Delta Lake log"));
		update->has_started = true;
		delta_change_release(&update->prepared);
		return delta_log_start(log);
	}
	TRY(commit_change(update, latest, is_done));
	/* Any version but our own may have been pruned since we read it. */
	*is_done &= is_own;
	return NULL;
}

static struct error *follow_latest(struct delta_update *update, bool *is_done)
{
	struct dataset *dataset = update->log.dataset;
	SCOPED(times_release) struct times later = { 0 };
	SCOPED(version_release) struct version latest = { 0 };
	if (update->own)
		TRY(history_between(dataset, name_time(update->own->name) + 1, TIME_LAST, &later));
	if (update->own && !later.count)
		return follow(update, update->own, is_done);
	TRY(delta_find_latest(dataset, &latest));
	if (update->own && str_equal(latest.name, update->own->name))
		return follow(update, update->own, is_done);
	delta_change_release(&update->prepared);
	if (latest.state == VERSION_VISIBLE)
		return follow(update, &latest, is_done);
	*is_done = true;
	if (update->log.kind != LOG_OURS)
		return NULL;
	report_warning("%s has no version left, so its Delta Lake log is removed", dataset->url);
	return delta_log_remove(&update->log);
}

static struct error *take_round(struct delta_update *update, bool *is_done)
{
	struct delta_log *log = &update->log;
	bool is_due;
	TRY(interrupt_check());
	TRY(open_log(update));
	if (log->kind == LOG_REMAINS || (log->kind == LOG_OURS && update->wish == DELTA_REMOVE)) {
		update->is_open = false;
		return delta_log_remove(log);
	}
	TRY(delta_update_is_due(update, &is_due));
	*is_done = !is_due;
	if (!is_due)
		return NULL;
	if (log->damage)
		report_warning("the Delta Lake log is begun again: %s", log->damage);
	if (log->damage || (update->must_close && log->kind == LOG_OURS))
		return commit_closing(update);
	if (!delta_commit_is_closed(&log->head) || !needs_checkpoint(log))
		return follow_latest(update, is_done);
	delta_change_release(&update->prepared);
	return round_off(update, &(bool){ false });
}

/* A prune or a clean-up may take away what a round is reading. Damage is what stays so. */
static bool may_pass(const struct error *err)
{
	return error_is(err, ERR_NOT_FOUND) || error_is(err, ERR_DAMAGED) ||
	       error_is(err, ERR_CHANGED);
}

static struct error *take_rounds(struct delta_update *update)
{
	for (int round = 0, mishaps = 0; round < MOST_ROUNDS; round++) {
		bool is_done = false;
		struct error *err = take_round(update, &is_done);
		if (!err && is_done)
			return NULL;
		if (err && err->kind != ERR_CONFLICT &&
		    (!may_pass(err) || ++mishaps > MOST_MISHAPS))
			return error_recast(err, ERR_NOT_FOUND, ERR_DAMAGED);
		if (err && update->log.kind == LOG_FOREIGN)
			return err;
		update->is_open &= !err;
		error_free(err);
	}
	return error_new(ERR_CONFLICT, "other commands keep changing it");
}

struct error *delta_update_run(struct delta_update *update)
{
	struct dataset *dataset = update->log.dataset;
	if (update->wish == DELTA_KEEP && !dataset->may_have_delta_log)
		return NULL;
	/* A head that was read before the commit point serves only the change that was prepared. */
	update->is_open &= update->prepared.metadata != NULL;
	struct error *err = take_rounds(update);
	if (!err && update->wish == DELTA_REMOVE && update->log.kind == LOG_FOREIGN)
		report_warning("%s/" DELTA_LOG_DIR " is another program's log, so it stays",
			       dataset->url);
	return error_wrap(err, "cannot %s the Delta Lake log of %s",
			  update->wish == DELTA_REMOVE ? "remove" : "update", dataset->url);
}

struct error *delta_update(struct dataset *dataset, enum delta_wish wish)
{
	SCOPED(delta_update_release) struct delta_update update = delta_update_for(dataset, wish);
	return delta_update_run(&update);
}

struct error *delta_fence(struct dataset *dataset)
{
	SCOPED(delta_update_release)
	struct delta_update update = delta_update_for(dataset, DELTA_KEEP);
	update.must_commit = true;
	return delta_update_run(&update);
}

/* Goes back from the head for as long as the commits' versions are there. */
static struct error *forget_pruned(struct delta_update *update)
{
	struct delta_log *log = &update->log;
	SCOPED(strlist_release) struct strlist names = { 0 };
	SCOPED(delta_commit_release) struct delta_commit oldest = { 0 };
	int64_t number = log->last;
	TRY(history_names(log->dataset, &names));
	for (;; number--) {
		SCOPED(delta_commit_release) struct delta_commit commit = { 0 };
		const struct delta_entry *entry = delta_log_find(log, number, ENTRY_COMMIT);
		if (!entry)
			return delta_log_cut(log, NO_COMMIT);
		TRY(error_ignore(delta_log_read(log, entry, &commit, NULL), ERR_DAMAGED));
		if (!commit.version || strlist_find(&names, commit.version) < 0)
			break;
		delta_commit_release(&oldest);
		oldest = commit;
		commit = (struct delta_commit){ 0 };
	}
	if (!oldest.version)
		return NULL;
	if (!delta_log_find(log, ++number, ENTRY_CHECKPOINT))
		TRY(put_checkpoint(update, number, &oldest));
	return delta_log_cut(log, number);
}

struct error *delta_forget_pruned(struct dataset *dataset)
{
	SCOPED(delta_update_release)
	struct delta_update update = delta_update_for(dataset, DELTA_KEEP);
	TRY(delta_update_run(&update));
	if (update.log.kind != LOG_OURS)
		return NULL;
	/* What has gone meanwhile was dropped by another command. */
	return error_wrap(error_ignore(forget_pruned(&update), ERR_NOT_FOUND, ERR_CHANGED),
			  "cannot shorten the Delta Lake log of %s", dataset->url);
}

#include "core/write/commit.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "base/report.h"
#include "core/dataset/discover.h"
#include "core/dataset/keyring.h"
#include "core/job/staged.h"
#include "core/local/inquiry.h"
#include "core/write/sealing.h"
#include "core/write/settle.h"
#include "core/write/tabling.h"
#include "core/write/writer.h"

/* Two commits that fail for the same reason could otherwise follow each other for ever. */
#define MAX_FAILURES 3

static struct error *no_engines(const struct dataset *dataset)
{
	return error_hint(error_new(ERR_USAGE,
				    "a command would write in the clear, so it cannot be run for "
				    "the encrypted dataset %s",
				    dataset->url),
			  "have it write to a local folder and save that, or use 'dsver begin' and "
			  "'dsver save JOB --task'");
}

/* Without a password or a layout, only the sign matters, so the versions are not listed. */
static struct error *admit(struct dataset *dataset, const char *layout, bool has_engine)
{
	SCOPED(writer_release) struct writer scout = { 0 };
	SCOPED(claims_release) struct claims claims = { 0 };
	bool scouts = layout || password_is_set();
	if (has_engine && layout_named_encrypts(layout))
		return no_engines(dataset);
	if (scouts)
		TRY(discover_check_outside(dataset->store));
	TRY(scouts ? writer_scout(&scout, dataset) : claims_list(dataset, &claims));
	const struct claims *seen = scouts ? &scout.claims : &claims;
	TRY(keyring_look(dataset));
	if (has_engine && (seen->has_sign || dataset_is_encrypted(dataset)))
		return no_engines(dataset);
	return sealing_admit(dataset, seen, scout.saw_versions,
			     &(struct publish_options){ .layout = layout });
}

struct error *job_start(struct dataset *dataset, const char *layout, struct job **out)
{
	TRY(admit(dataset, layout, false));
	TRY(job_begin(dataset, out));
	return layout && !(*out)->is_encrypted ? job_note_layout(*out, layout) : NULL;
}

/* Goes on to the end of the chain or its first free number, waiting for each binding's writer. */
static struct error *job_follow(struct job *job, struct chain *chain, int64_t deadline)
{
	while (!chain->end) {
		SCOPED(record_release) struct record next = { 0 };
		SCOPED(claims_release) struct claims claims = { 0 };
		TRY(chain_read(job, chain->passed + 1, RECORD_HEADER, &next));
		if (!next.header)
			return NULL;
		if (chain_is_ended_by(next.header)) {
			chain->end = TAKE(next.header);
		} else {
			TRY(claims_list(job->dataset, &claims));
			TRY(settle_await(job->dataset, &claims, record_text(next.header, "version"),
					 record_text(next.header, "token"), deadline));
		}
		chain->passed++;
	}
	return NULL;
}

struct error *job_end(struct job *job, struct chain *chain, int64_t deadline)
{
	TRY(store_put(job->store, JOB_SEAL, "", 0, WRITE_REPLACE));
	for (;;) {
		TRY(job_follow(job, chain, deadline));
		if (chain->end)
			return NULL;
		json_auto_t *aborted = chain_ending("aborted", NULL, NULL);
		bool won;
		TRY(chain_extend(job, chain, &(struct record){ aborted }, &won));
	}
}

struct error *job_abort(struct job *job, int64_t deadline)
{
	struct job_status status;
	if (job->is_encrypted)
		TRY(job_admit(job));
	TRY(job_look(job, &status));
	if (!status.exists)
		return job_missing(job);
	SCOPED(chain_release) struct chain chain = { 0 };
	TRY(job_end(job, &chain, deadline));
	if (record_is(chain.end, "done"))
		return error_new(ERR_CONFLICT, "cannot abort %s: it was committed as version %s",
				 job->url, record_text(chain.end, "version"));
	return job_drop_staged(job);
}

struct committer {
	struct job *job;
	const struct publish_options *options;
	const struct commit_options *checks;
	struct publish_result *result;
	int64_t deadline;
	struct staged staged;
	struct chain chain;
	bool closed;	 /* the job was closed to tasks before this commit began */
	bool has_sealed; /* this commit has sealed the job, so any task that begins later stops */
	bool published;	 /* this commit has made the version, and tried its tags */
};

static void committer_release(struct committer *committer)
{
	staged_release(&committer->staged);
	chain_release(&committer->chain);
}

static struct error *wrong_count(const struct committer *committer, const char *unfinished)
{
	uint64_t done = committer->staged.tasks.count, expected = committer->checks->expect_tasks;
	struct error *err =
		error_new(ERR_CONFLICT, "%" PRIu64 " %s done, not the %" PRIu64 " expected%s%s",
			  done, done == 1 ? "task is" : "tasks are", expected,
			  unfinished ? "; " : "", unfinished ? unfinished : "");
	return done < expected && !committer->closed
		       ? error_hint(err, "run the missing ones and commit again; repeating "
					 "one that is done costs nothing")
		       : err;
}

/* Gives NULL if every task that has begun is done. */
static struct error *describe_unfinished(struct committer *committer, char **out)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	TRY(tasks_name_unfinished(committer->job, &committer->staged.tasks, &names));
	SCOPED(str_drop) char *list = strlist_join(&names, ", task ");
	if (names.count)
		*out = str_format("task %s began and %s failed or %s still running", list,
				  names.count == 1 ? "has" : "have",
				  names.count == 1 ? "is" : "are");
	return NULL;
}

static struct error *check_tasks(struct committer *committer)
{
	uint64_t done = committer->staged.tasks.count, expected = committer->checks->expect_tasks;
	SCOPED(str_drop) char *unfinished = NULL;
	if (done == expected || (expected == ANY_TASKS && committer->has_sealed))
		return NULL;
	TRY(describe_unfinished(committer, &unfinished));
	if (expected != ANY_TASKS)
		return wrong_count(committer, unfinished);
	if (!unfinished)
		return NULL;
	return error_hint(
		error_new(ERR_CONFLICT, "%s", unfinished),
		"%s; to publish only the tasks that are done, add --expect-tasks %" PRIu64,
		committer->closed ? "the job takes no more tasks, and 'dsver abort' drops it"
				  : "wait for each or run it again, and then commit",
		done);
}

/* As in a save, an ignore file does not take from the dataset a file that it has already. */
static struct error *gather_tracked(struct committer *committer)
{
	struct staged *staged = &committer->staged;
	SCOPED(reply_release) struct reply reply = { 0 };
	TRY(inquire(informant_of(committer->job->dataset),
		    (struct inquiry){ .within = &staged->ignored, .needs_tree = true }, &reply));
	if (!reply.files.count)
		return NULL;
	if (!staged->tracked.count)
		report_warning(
			"%s is ignored, but is published like any file that the last version "
			"has; to drop such files, keep them out of the job",
			reply.files.items[0].path);
	filelist_absorb(&staged->tracked, &reply.files);
	filelist_sort(&staged->tracked);
	return staged_gather(committer->job, staged);
}

static struct error *gather(struct committer *committer)
{
	TRY(staged_gather(committer->job, &committer->staged));
	if (committer->staged.ignored.count && committer->options->merge == MERGE_NONE)
		TRY(gather_tracked(committer));
	return check_tasks(committer);
}

/* An empty job is a change if it names partitions, because it empties them. */
static bool is_empty(const struct committer *committer)
{
	return !filelist_totals(&committer->staged.files).data_files &&
	       !committer->options->allow_empty && !committer->options->partitions.count;
}

static struct error *end_chain(struct committer *committer, const char *type, const char *version,
			       const char *reason)
{
	json_auto_t *header = chain_ending(type, version, reason);
	bool won;
	return chain_extend(committer->job, &committer->chain, &(struct record){ header }, &won);
}

/* An encrypted job's files are packed, and its binding must not name them. */
static bool can_move(const struct job *job)
{
	return job_moves_files(job->store) && !job->is_encrypted;
}

static struct error *bind(void *arg, const char *name, const char *token, bool *won)
{
	struct committer *committer = arg;
	struct job *job = committer->job;
	/* Only the claims may have shown that the dataset is encrypted. */
	TRY(job_admit(job));
	json_auto_t *header = record_header("binding", token);
	record_set(header, "version", name);
	struct record binding = { header, can_move(job) ? committer->staged.files
							: (struct filelist){ 0 } };
	TRY(chain_extend(job, &committer->chain, &binding, won));
	if (!*won)
		return NULL;
	/* A prune may have deleted the job and its chain, so that our number was free again. */
	struct job_status status;
	TRY(job_look(job, &status));
	if (!status.exists)
		return error_first(job_missing(job), job_delete(job));
	return can_move(job) ? staged_check_present(job, &committer->staged) : NULL;
}

static struct error *end_with_result(void *arg)
{
	struct committer *committer = arg;
	struct publish_result *result = committer->result;
	if (result->unchanged)
		return end_chain(committer, "done", result->version.name, "unchanged");
	committer->chain.end = chain_ending("done", result->version.name, NULL);
	committer->published = true;
	return publish_tags(committer->job->dataset, committer->options, result);
}

static struct error *publish_staged(struct committer *committer)
{
	struct job *job = committer->job;
	json_auto_t *account = memory_check(json_pack(
		"{ss sI sI}", "id", job->id, "tasks", (json_int_t)committer->staged.tasks.count,
		"binding", (json_int_t)committer->chain.passed + 1));
	struct publish_options options = *committer->options;
	/* All tries share one wait. */
	if (options.wait != WAIT_FOREVER)
		options.wait = committer->deadline - clock_elapsed();
	struct publish_job steps = { account, can_move(job), bind, end_with_result, committer };
	return publish_job(job->dataset, committer->staged.content, &options, &steps,
			   committer->result);
}

/* Succeeds also if another commit has won the next number of the chain. */
static struct error *try_commit(struct committer *committer)
{
	publish_result_release(committer->result);
	TRY(gather(committer));
	if (is_empty(committer))
		return end_chain(committer, "aborted", NULL, "empty");
	if (committer->checks->checksum)
		TRY(content_hash_all(committer->staged.content));
	return publish_staged(committer);
}

/* Our try may have failed because another commit got through and took the staged files away. */
static bool was_overtaken(struct committer *committer, const struct error *err)
{
	bool overtaken = false;
	if (!committer->published && err->kind != ERR_INTERRUPTED && err->kind != ERR_TRANSIENT)
		error_free(chain_has_next(committer->job, &committer->chain, &overtaken));
	return overtaken;
}

static struct error *reach_end(struct committer *committer)
{
	for (int failures = 0;;) {
		TRY(job_follow(committer->job, &committer->chain, committer->deadline));
		if (committer->chain.end)
			return NULL;
		struct error *err = try_commit(committer);
		if (err && (++failures > MAX_FAILURES || !was_overtaken(committer, err)))
			return err;
		error_free(err);
	}
}

/*
 * A task may have begun since the last listing, and must then be able to finish or run again. So
 * this commit first closes the job with a seal of its own. No other commit relies on that seal, so
 * it can be lifted if the check fails.
 */
static struct error *close_to_tasks(struct committer *committer)
{
	struct store *store = committer->job->store;
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *key = str_format(JOB_SEALING "%s", token);
	struct error *err = store_touch(store, key);
	if (!err)
		err = tasks_read(committer->job, &committer->staged.tasks);
	if (!err)
		err = check_tasks(committer);
	if (!err)
		err = store_put(store, JOB_SEAL, "", 0, WRITE_REPLACE);
	committer->has_sealed = !err;
	INTERRUPT_HOLD_OFF();
	return err ? error_first(err, store_remove(store, key)) : NULL;
}

/* Checks the staged files before sealing, while tasks can still be run again to mend the job. */
static struct error *seal(struct committer *committer)
{
	struct error *err = gather(committer);
	if (!err)
		err = close_to_tasks(committer);
	return err && was_overtaken(committer, err) ? error_ignore_any(err) : err;
}

/* Fills in the result for a job that another commit has brought to `done`. */
static struct error *report_done(struct committer *committer)
{
	struct dataset *dataset = committer->job->dataset;
	struct publish_result *result = committer->result;
	const json_t *end = committer->chain.end;
	SCOPED(version_release) struct version made = { 0 };
	publish_result_release(result);
	TRY(version_look(dataset, record_text(end, "version"), (struct look){ 0 }, &made));
	version_move(&made, &result->version);
	result->unchanged = str_equal(record_text(end, "reason"), "unchanged");
	TRY(publish_tags(dataset, committer->options, result));
	/* That commit may have died before updating the Delta log, so look for a log. */
	dataset->may_have_delta_log = true;
	return tabling_catch_up(dataset, committer->options);
}

static struct error *conclude(struct committer *committer)
{
	const json_t *end = committer->chain.end;
	if (record_is(end, "aborted")) {
		publish_result_release(committer->result);
		return str_equal(record_text(end, "reason"), "empty")
			       ? job_delete(committer->job)
			       : error_new(ERR_CONFLICT, "it was aborted");
	}
	if (!committer->published)
		TRY(report_done(committer));
	SCOPED(error_drop) struct error *err = job_drop_staged(committer->job);
	if (err)
		report_warning("the staged files are left for a prune: %s", err->message);
	return NULL;
}

static struct error *rehearse(struct committer *committer, const struct job_status *status)
{
	TRY(chain_read_end(committer->job, status, &committer->chain.end));
	if (committer->chain.end)
		return error_new(ERR_CONFLICT, "it is closed");
	TRY(gather(committer));
	committer->result->tree = true;
	return is_empty(committer) ? NULL : publish_staged(committer);
}

static struct error *carry_out(struct committer *committer, const struct job_status *status)
{
	committer->closed = status->closed;
	if (committer->options->dry_run)
		return rehearse(committer, status);
	if (!status->sealed && !status->chain_length)
		TRY(seal(committer));
	struct error *err = reach_end(committer);
	if (err && !committer->published)
		publish_result_release(committer->result);
	return err ? err : conclude(committer);
}

/* Comes before the job is closed to tasks, so that a refusal changes nothing. */
static struct error *check_layout(struct job *job, const struct publish_options *options)
{
	TRY(job_admit(job));
	if (job->is_encrypted)
		return sealing_check(job->dataset, options);
	if (!layout_named_encrypts(options->layout))
		return NULL;
	return error_hint(error_new(ERR_CONFLICT,
				    "the job %s was begun in the clear, so it cannot be committed "
				    "as encrypted",
				    job->url),
			  "'dsver begin NEW --layout encrypted' opens one that can");
}

struct error *commit(struct job *job, const struct publish_options *given,
		     const struct commit_options *checks, struct publish_result *out)
{
	struct publish_options own = *given, *options = &own;
	SCOPED(committer_release)
	struct committer committer = { job,
				       options,
				       checks,
				       out,
				       settle_deadline(options->wait),
				       .staged.engine_lives = checks->engine_lives };
	struct job_status status;
	TRY(publish_check(job->dataset, options));
	TRY(job_look(job, &status));
	if (!status.exists && !status.chain_length)
		return job_missing(job);
	if (!options->layout)
		options->layout = status.layout;
	TRY(check_layout(job, options));
	return error_wrap(carry_out(&committer, &status), "cannot commit %s", job->url);
}

static struct error *work(struct job *job, struct run_program program, bool *outlived)
{
	SCOPED(heartbeat_drop) struct heartbeat *heartbeat = job_keep_alive(job);
	return program.launch(program.arg, job->url, outlived);
}

static void drop(struct job *job)
{
	INTERRUPT_HOLD_OFF();
	SCOPED(error_drop) struct error *err = job_abort(job, settle_deadline(0));
	if (!err)
		err = job_delete(job);
	if (err && err->kind != ERR_NOT_FOUND)
		report_warning("the job is left for a prune: %s", err->message);
}

struct error *run_job(struct dataset *dataset, struct run_program program,
		      const struct publish_options *options, struct commit_options checks,
		      struct publish_result *out)
{
	SCOPED(job_drop) struct job *job = NULL;
	TRY(publish_check(dataset, options));
	TRY(admit(dataset, options->layout, true));
	TRY(job_begin(dataset, &job));
	struct error *err = work(job, program, &checks.engine_lives);
	if (err) {
		drop(job);
		return error_wrap(err, "nothing was published to %s", dataset->url);
	}
	err = commit(job, options, &checks, out);
	if (options->dry_run)
		drop(job);
	else if (!out->version.name)
		err = error_add_hint(err, "the job is kept, for 'dsver commit' or 'dsver abort'");
	return err;
}

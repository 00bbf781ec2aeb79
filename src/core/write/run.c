#include "core/write/run.h"

#include "base/interrupt.h"
#include "base/report.h"
#include "core/write/abort.h"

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
	TRY(job_begin(dataset, &job));
	struct error *err = work(job, program, &checks.engine_lives);
	if (err) {
		drop(job);
		return error_wrap(err, "nothing was published to %s", dataset->url);
	}
	err = commit(job, options, &checks, out);
	if (options->dry_run) {
		drop(job);
	} else if (err && !out->version.name) {
		SCOPED(str_drop) char *first = TAKE(err->hint);
		err = error_hint(err, "%s%sthe job is kept, for 'dsver commit' or 'dsver abort'",
				 first ? first : "", first ? "; " : "");
	}
	return err;
}

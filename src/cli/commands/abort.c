#include "core/write/abort.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/present.h"

static struct error *abort_run(struct args *args)
{
	SCOPED(job_drop) struct job *job = NULL;
	TRY(job_open(args->operands[0], &job));
	TRY(job_abort(job, settle_deadline(args->making.wait)));
	SCOPED(str_drop) char *url = present_url(args, job->url);
	if (args->json)
		console_json(json_pack("{ss ss}", "job", url, "state", "aborted"));
	return NULL;
}

static const struct cli_option abort_options[] = {
	OPTION(duration, making.wait, 0, "wait", "DUR", "wait no longer for a commit under way"),
	{ 0 },
};

const struct command abort_command = {
	.name = "abort",
	.summary = "Drop a job and its staged files",
	.usage = { "JOB" },
	.example = "dsver abort \"$job\"",
	.operands = "D",
	.required = 1,
	.options = { abort_options },
	.run = abort_run,
};

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "core/write/commit.h"

struct abort_args {
	int64_t wait;
};

static struct error *abort_run(struct cmdline *line)
{
	const struct abort_args *args = line->args;
	SCOPED(job_drop) struct job *job = NULL;
	TRY(job_open(line->operands[0], &job));
	TRY(job_abort(job, settle_deadline(args->wait)));
	SCOPED(str_drop) char *url = present_url(line, job->url);
	if (line->json)
		console_json(json_pack("{ss ss}", "job", url, "state", "aborted"));
	return NULL;
}

static const struct cli_option abort_options[] = {
	OPTION(duration, abort_args, wait, 0, "wait", "DUR",
	       "wait at most DUR for a commit under way"),
	{ 0 },
};

const struct command abort_command = {
	.name = "abort",
	.summary = "Drop a job and its staged files",
	.usage = { "JOB" },
	.example = "dsver abort \"$job\"",
	.operands = "D",
	.required = 1,
	ARGS(abort_args, .wait = WAIT_FOREVER),
	.options = { { abort_options } },
	.run = abort_run,
};

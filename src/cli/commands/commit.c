#include "cli/commands.h"
#include "cli/present.h"

struct commit_args {
	struct making making;
	struct commit_options commit;
};

static struct error *commit_run(struct cmdline *line)
{
	const struct commit_args *args = line->args;
	SCOPED(job_drop) struct job *job = NULL;
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	TRY(job_open(line->operands[0], &job));
	return present_result(line, &args->making.publish, job->dataset, &result,
			      commit(job, &args->making.publish, &args->commit, &result));
}

static struct error *commit_check(struct cmdline *line)
{
	struct commit_args *args = line->args;
	return making_complete(&args->making, line);
}

const struct command commit_command = {
	.name = "commit",
	.summary = "Publish a job as one version",
	.usage = { "JOB" },
	.example = "dsver commit \"$job\" --expect-tasks 90 --overwrite-partitions",
	.operands = "D",
	.required = 1,
	ARGS(commit_args, .making = MAKING_DEFAULTS, .commit.expect_tasks = ANY_TASKS),
	.options = { GROUP(committing_options, commit_args, commit),
		     GROUP(describing_options, commit_args, making),
		     { inputs_options, IN_CMDLINE },
		     GROUP(condition_options, commit_args, making),
		     GROUP(making_options, commit_args, making),
		     GROUP(layout_options, commit_args, making) },
	.common = { "expect-tasks", "message", "tag", "append", "overwrite-partitions", "dry-run" },
	.run = commit_run,
	.check = commit_check,
};

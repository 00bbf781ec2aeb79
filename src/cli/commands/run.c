#include <unistd.h>

#include "base/interrupt.h"
#include "base/process.h"
#include "cli/commands.h"
#include "cli/present.h"
#include "core/dataset/hint.h"
#include "core/write/commit.h"

struct run_args {
	struct making making;
	struct commit_options commit;
};

static char *with_job(const char *word, const char *job)
{
	struct buffer filled = { 0 };
	for (const char *braces; (braces = strstr(word, "{}")); word = braces + 2)
		buffer_format(&filled, "%.*s%s", (int)(braces - word), word, job);
	buffer_format(&filled, "%s", word);
	return buffer_take(&filled);
}

/* The program's output goes to standard error, so that standard output has only the version. */
struct error *run_launch(const struct cmdline *line, const char *job, bool *outlived)
{
	SCOPED(strlist_release) struct strlist argv = { 0 };
	for (size_t i = 0; i < line->program.count; i++)
		strlist_take(&argv, with_job(line->program.items[i], job));
	strlist_terminate(&argv);
	setenv("DSVER_JOB", job, 1);
	/* The tasks have to go to the machine that has the job. */
	if (!line->host && str_env("DSVER_VIA"))
		setenv("DSVER_VIA", THIS_MACHINE, 1);
	struct process_streams streams = { -1, STDERR_FILENO, -1 };
	if (outlived) {
		TRY(process_run(argv.items, streams, outlived));
	} else {
		pid_t child;
		TRY(process_start(argv.items, streams, &child));
		TRY(process_finish(child, argv.items[0]));
	}
	/* A program that exits with 0 after a signal may still not have written everything. */
	return interrupt_check();
}

static struct error *launch(void *arg, const char *job, bool *outlived)
{
	const struct cmdline *line = arg;
	return line->launch ? line->launch(line, job) : run_launch(line, job, outlived);
}

static struct error *run_run(struct cmdline *line)
{
	const struct run_args *args = line->args;
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	TRY(dataset_open(line->operands[0], &dataset));
	struct error *err = run_job(dataset, (struct run_program){ launch, line },
				    &args->making.publish, args->commit, &result);
	return present_result(line, &args->making.publish, dataset, &result, err);
}

static struct error *run_check(struct cmdline *line)
{
	struct run_args *args = line->args;
	return making_complete(&args->making, line);
}

const struct command run_command = {
	.name = "run",
	.summary = "Begin a job, run a command in it, and commit",
	.usage = { "DATASET -- CMD..." },
	.example =
		"dsver run s3://lake/events --overwrite-partitions -- spark-submit backfill.py {}",
	.operands = "D",
	.required = 1,
	ARGS(run_args, .making = MAKING_DEFAULTS, .commit.expect_tasks = ANY_TASKS),
	.options = { GROUP(committing_options, run_args, commit),
		     GROUP(describing_options, run_args, making),
		     { inputs_options, IN_CMDLINE },
		     GROUP(condition_options, run_args, making),
		     GROUP(making_options, run_args, making),
		     GROUP(layout_options, run_args, making) },
	.common = { "message", "tag", "append", "overwrite-partitions", "dry-run" },
	.takes_program = true,
	.run = run_run,
	.check = run_check,
};

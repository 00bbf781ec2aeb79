#include <unistd.h>

#include "base/interrupt.h"
#include "base/process.h"
#include "cli/command.h"
#include "cli/present.h"
#include "core/write/run.h"

static char *with_job(const char *word, const char *job)
{
	struct buffer filled = { 0 };
	for (const char *braces; (braces = strstr(word, "{}")); word = braces + 2)
		buffer_format(&filled, "%.*s%s", (int)(braces - word), word, job);
	buffer_format(&filled, "%s", word);
	return buffer_take(&filled);
}

/* Standard output is for the version alone, so the program's goes to standard error. */
struct error *run_launch(const struct args *args, const char *job, bool *outlived)
{
	SCOPED(strlist_release) struct strlist argv = { 0 };
	for (size_t i = 0; i < args->program.count; i++)
		strlist_take(&argv, with_job(args->program.items[i], job));
	strlist_terminate(&argv);
	setenv("DSVER_JOB", job, 1);
	struct process_streams streams = { -1, STDERR_FILENO, -1 };
	if (outlived) {
		TRY(process_run(argv.items, streams, outlived));
	} else {
		pid_t child;
		TRY(process_start(argv.items, streams, &child));
		TRY(process_finish(child, argv.items[0]));
	}
	/* A program that ends cleanly on a signal has not therefore written everything. */
	return interrupt_check();
}

static struct error *launch(void *arg, const char *job, bool *outlived)
{
	const struct args *args = arg;
	return args->launch ? args->launch(args, job) : run_launch(args, job, outlived);
}

static struct error *run_run(struct args *args)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	TRY(dataset_open(args->operands[0], &dataset));
	struct error *err = run_job(dataset, (struct run_program){ launch, args }, &args->making,
				    args->commit, &result);
	return present_result(args, dataset, &result, err);
}

const struct command run_command = {
	.name = "run",
	.summary = "Begin a job, run a command in it, and commit",
	.usage = { "DATASET -- CMD..." },
	.example =
		"dsver run s3://lake/events --overwrite-partitions -- spark-submit backfill.py {}",
	.operands = "D",
	.required = 1,
	.options = { committing_options, describing_options, condition_options, making_options },
	.takes_program = true,
	.run = run_run,
	.check = making_check,
};

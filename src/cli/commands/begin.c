#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "core/write/commit.h"

struct begin_args {
	const char *layout;
};

static struct error *begin_run(struct cmdline *line)
{
	const struct begin_args *args = line->args;
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(job_drop) struct job *job = NULL;
	TRY(dataset_open(line->operands[0], &dataset));
	TRY(job_start(dataset, args->layout, &job));
	SCOPED(str_drop) char *url = present_url(line, job->url);
	if (line->json)
		console_json(json_pack("{ss}", "job", url));
	else
		console_path(url);
	return NULL;
}

static const struct cli_option begin_options[] = {
	OPTION(layout, begin_args, layout, 0, "layout", "LAYOUT",
	       "plain, shared, packed or encrypted"),
	{ 0 },
};

const struct command begin_command = {
	.name = "begin",
	.summary = "Open a job, which many tasks or an engine can write",
	.usage = { "DATASET" },
	.example = "job=$(dsver begin /lake/scores)",
	.operands = "D",
	.required = 1,
	ARGS(begin_args, .layout = NULL),
	.options = { { begin_options } },
	.run = begin_run,
};

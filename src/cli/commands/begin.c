#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"

static struct error *begin_run(struct cmdline *line)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(job_drop) struct job *job = NULL;
	TRY(dataset_open(line->operands[0], &dataset));
	TRY(job_begin(dataset, &job));
	SCOPED(str_drop) char *url = present_url(line, job->url);
	if (line->json)
		console_json(json_pack("{ss}", "job", url));
	else
		console_path(url);
	return NULL;
}

const struct command begin_command = {
	.name = "begin",
	.summary = "Open a job, which many tasks or an engine can write",
	.usage = { "DATASET" },
	.example = "job=$(dsver begin /lake/scores)",
	.operands = "D",
	.required = 1,
	.run = begin_run,
};

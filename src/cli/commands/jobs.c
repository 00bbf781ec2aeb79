#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "cli/table.h"
#include "cli/text.h"
#include "core/dataset/recognize.h"
#include "core/job/attempt.h"
#include "core/version/renamed.h"

static void print_job(const struct cmdline *line, const struct job_summary *summary,
		      struct table *table)
{
	SCOPED(str_drop) char *url = present_url(line, summary->job->url);
	const char *state = summary->sealed ? "sealed" : "open";
	int64_t began = job_began(summary->job->id);
	if (line->json) {
		console_json(json_pack("{ss sI sI ss sI}", "job", url, "age",
				       (json_int_t)(GREATER(clock_now() - began, 0) / SECOND),
				       "tasks", (json_int_t)summary->tasks, "state", state,
				       "unfinished", (json_int_t)summary->unfinished));
		return;
	}
	table_add(table, "%s", url);
	table_take(table, text_age(began));
	table_add(table, "%zu", summary->tasks);
	table_add(table, "%s", state);
	if (console.terminal)
		table_add(table, "%zu", summary->unfinished);
}

static struct error *jobs_run(struct cmdline *line)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(job_list_release) struct job_list jobs = { 0 };
	struct table table = { { "JOB", ">AGE", ">DONE", "STATE",
				 console.terminal ? ">UNFINISHED" : NULL } };
	TRY(dataset_open(line->operands[0], &dataset));
	TRY(renamed_check(dataset));
	TRY(job_list_open(dataset, &jobs));
	for (size_t i = 0; i < jobs.count; i++)
		print_job(line, &jobs.items[i], &table);
	table_print(&table);
	return jobs.count ? NULL : dataset_check_exists(dataset);
}

const struct command jobs_command = {
	.name = "jobs",
	.summary = "List the open jobs, with their age and the tasks done",
	.usage = { "DATASET" },
	.example = "dsver jobs /lake/scores",
	.operands = "D",
	.required = 1,
	.run = jobs_run,
};

#include "core/write/restore.h"
#include "cli/commands.h"
#include "cli/present.h"

struct restore_args {
	struct selector selector;
	struct making making;
};

static struct error *restore_run(struct cmdline *line)
{
	const struct restore_args *args = line->args;
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(version_release) struct version version = { 0 };
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	TRY(dataset_open(line->operands[0], &dataset));
	TRY(resolve(dataset, &args->selector, RECORD_WHOLE, &version));
	SCOPED(str_drop) char *home = present_url(line, dataset->url);
	return present_result(line, &args->making.publish, dataset, &result,
			      restore(dataset, home, &version, &args->making.publish, &result));
}

static struct error *restore_check(struct cmdline *line)
{
	struct restore_args *args = line->args;
	if (!args->selector.version && !args->selector.as_of)
		return cmdline_refuse(line,
				      "say which version to restore, with --version or --as-of");
	return making_complete(&args->making, line);
}

const struct command restore_command = {
	.name = "restore",
	.summary = "Publish an old version again, as the newest",
	.usage = { "DATASET --version SEL" },
	.example = "dsver restore s3://lake/prices.csv --version latest~1 -m 'bad feed'",
	.operands = "D",
	.required = 1,
	ARGS(restore_args, .making = MAKING_DEFAULTS),
	.options = { GROUP(choosing_options, restore_args, selector),
		     GROUP(describing_options, restore_args, making),
		     GROUP(condition_options, restore_args, making),
		     GROUP(layout_options, restore_args, making) },
	.run = restore_run,
	.check = restore_check,
};

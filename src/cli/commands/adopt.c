#include "core/write/adopt.h"

#include "cli/commands.h"
#include "cli/present.h"

struct adopt_args {
	struct making making;
};

static struct error *adopt_run(struct cmdline *line)
{
	const struct adopt_args *args = line->args;
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	TRY(dataset_open(line->operands[0], &dataset));
	return present_result(line, &args->making.publish, dataset, &result,
			      adopt(dataset, &args->making.publish, &result));
}

static const struct cli_option adopt_options[] = {
	FLAG(adopt_args, making.publish.allow_empty, 0, "allow-empty",
	     "adopt a directory that has no files"),
	{ 0 },
};

const struct command adopt_command = {
	.name = "adopt",
	.summary = "Turn a plain file or directory into a dataset, in place",
	.usage = { "PATH" },
	.example = "dsver adopt data/01_raw/cars.csv",
	.operands = "D",
	.required = 1,
	ARGS(adopt_args, .making = MAKING_DEFAULTS),
	.options = { GROUP(describing_options, adopt_args, making), { adopt_options } },
	.run = adopt_run,
};

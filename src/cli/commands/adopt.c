#include "core/write/adopt.h"

#include "cli/command.h"
#include "cli/present.h"

static struct error *adopt_run(struct args *args)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	TRY(dataset_open(args->operands[0], &dataset));
	return present_result(args, dataset, &result, adopt(dataset, &args->making, &result));
}

static const struct cli_option adopt_options[] = {
	FLAG(making.allow_empty, 0, "allow-empty", "adopt a directory that has no files"),
	{ 0 },
};

const struct command adopt_command = {
	.name = "adopt",
	.summary = "Turn a plain file or directory into a dataset, in place",
	.usage = { "PATH" },
	.example = "dsver adopt data/01_raw/cars.csv",
	.operands = "D",
	.required = 1,
	.options = { describing_options, adopt_options },
	.run = adopt_run,
};

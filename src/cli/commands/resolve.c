#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"

struct resolve_args {
	struct selector selector;
	bool path;
};

static struct error *resolve_run(struct cmdline *line)
{
	const struct resolve_args *args = line->args;
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(version_release) struct version version = { 0 };
	TRY(dataset_open(line->operands[0], &dataset));
	TRY(resolve(dataset, &args->selector, RECORD_HEADER, &version));
	if (args->path && version.archive)
		return error_hint(error_new(ERR_NOT_FOUND,
					    "version %s of %s has no path: it is archived",
					    version.name, dataset->url),
				  "'dsver load' and 'dsver restore' read the archive");
	if (line->json) {
		json_t *object = NULL;
		TRY(present_in_full(line, dataset, &version, &object));
		console_json(object);
		return NULL;
	}
	SCOPED(str_drop) char *path = present_path(line, dataset, &version);
	console_path(args->path ? path : version.name);
	return NULL;
}

static const struct cli_option resolve_options[] = {
	FLAG(resolve_args, path, 0, "path", "print the path or URL of its payload"),
	{ 0 },
};

const struct command resolve_command = {
	.name = "resolve",
	.summary = "Name a version without fetching it",
	.usage = { "DATASET [--path]" },
	.example = "duckdb -c \"from '$(dsver resolve lake/cars.csv --path)'\"",
	.operands = "D",
	.required = 1,
	ARGS(resolve_args, .path = false),
	.options = { GROUP(choosing_options, resolve_args, selector), { resolve_options } },
	.run = resolve_run,
};

#include "core/write/restore.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "cli/root.h"
#include "core/write/root_restore.h"

struct restore_args {
	struct selector selector;
	struct making making;
	bool recursive;
};

static struct error *print_member(const struct cmdline *line, const struct member *member,
				  struct publish_result *result)
{
	json_t *object = NULL;
	if (result->version.name && line->json) {
		TRY(present_in_full(line, member->dataset, &result->version, &object));
		json_object_set_new(object, "unchanged", json_boolean(result->unchanged));
		console_json(object);
	} else if (result->version.name && !result->unchanged) {
		present_keyed(member->key, result->version.name);
	}
	return NULL;
}

static struct error *restore_root(const struct cmdline *line)
{
	const struct restore_args *args = line->args;
	SCOPED(members_release) struct members members = { 0 };
	TRY(root_open(line, true, &members));
	SCOPED(memory_drop)
	struct publish_result *results = memory_zeroed(members.count, sizeof(*results));
	struct error *err = root_restore(
		&members,
		(struct root_restore){ &args->selector, &args->making.publish, line->path_prefix },
		results);
	size_t unchanged = 0;
	for (size_t i = 0; i < members.count; i++) {
		err = error_first(err, print_member(line, &members.items[i], &results[i]));
		unchanged += results[i].unchanged;
		publish_result_release(&results[i]);
	}
	if (!err)
		console_summary("Datasets restored: %zu. Already so: %zu.",
				members.count - unchanged, unchanged);
	return err;
}

static struct error *restore_run(struct cmdline *line)
{
	const struct restore_args *args = line->args;
	if (args->recursive)
		return restore_root(line);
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
	if (args->recursive && *args->making.expected_latest)
		return cmdline_refuse(
			line,
			"--if-latest names a version of one dataset, so it cannot go with -r");
	return making_complete(&args->making, line);
}

static const struct cli_option restore_options[] = {
	FLAG(restore_args, recursive, 'r', "recursive", "cover every dataset under a root"),
	{ 0 },
};

const struct command restore_command = {
	.name = "restore",
	.summary = "Publish an old version again, as the newest",
	.usage = { "DATASET --version SEL", "-r ROOT --version SEL" },
	.example = "dsver restore s3://lake/prices.csv --version latest~1 -m 'bad feed'",
	.operands = "D",
	.required = 1,
	.extra_advice = ": a version goes after --version, and 'dsver load' fetches one to disk",
	ARGS(restore_args, .making = MAKING_DEFAULTS),
	.options = { GROUP(choosing_options, restore_args, selector),
		     { restore_options },
		     GROUP(describing_options, restore_args, making),
		     GROUP(condition_options, restore_args, making),
		     GROUP(layout_options, restore_args, making) },
	.common = { "version", "as-of", "message", "tag", "recursive" },
	.run = restore_run,
	.check = restore_check,
};

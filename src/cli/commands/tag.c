#include "core/version/tag.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/table.h"
#include "core/dataset/recognize.h"

struct tag_args {
	struct selector selector;
	bool force, delete;
};

static void print_as_json(const char *name, const char *version)
{
	console_json(json_pack("{ss ss?}", "tag", name, "version", version));
}

static struct error *list_tags(const struct cmdline *line, struct dataset *dataset)
{
	SCOPED(tags_release) struct tags tags = { 0 };
	SCOPED(table_release) struct table table = { { "TAG", "VERSION" } };
	TRY(tags_read(dataset, &tags));
	for (const struct tag *tag = tags.items; tag < tags.items + tags.count; tag++) {
		if (line->json) {
			print_as_json(tag->name, tag->version);
		} else {
			table_add(&table, "%s", tag->name);
			table_add(&table, "%s", tag->version);
		}
	}
	table_print(&table);
	return tags.count ? NULL : dataset_check_exists(dataset);
}

static struct error *tag_run(struct cmdline *line)
{
	const struct tag_args *args = line->args;
	const char *name = line->operands[1];
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(version_release) struct version version = { 0 };
	TRY(dataset_open(line->operands[0], &dataset));
	if (!name)
		return list_tags(line, dataset);
	TRY(tag_check_name(dataset, name));
	if (!args->delete)
		TRY(resolve(dataset, &args->selector, RECORD_HEADER, &version));
	if (version.archive)
		return error_hint(error_new(ERR_NOT_FOUND,
					    "cannot tag version %s of %s: it is archived",
					    version.name, dataset->url),
				  "'dsver restore --tag' brings it back under a tag");
	TRY(args->delete ? tag_delete(dataset, name)
			 : tag_set(dataset, name, version.name, args->force));
	if (line->json)
		print_as_json(name, version.name);
	if (version.name)
		console_summary("%s names %s.", name, version.name);
	return NULL;
}

static struct error *tag_check(struct cmdline *line)
{
	const struct tag_args *args = line->args;
	bool chooses = selector_is_given(&args->selector);
	if (!line->operands[1] && (args->delete || args->force || chooses))
		return cmdline_refuse(line, "the tag's NAME is missing");
	if (args->delete &&chooses)
		return cmdline_refuse(line, "--delete cannot go with the choice of a version");
	return NULL;
}

static const struct cli_option tag_options[] = {
	FLAG(tag_args, force, 'f', "force", "move the tag if it names another version"),
	FLAG(tag_args, delete, 'd', "delete", "delete the tag, and keep the version"),
	{ 0 },
};

const struct command tag_command = {
	.name = "tag",
	.summary = "Set, move, delete or list tags",
	.usage = { "DATASET [NAME]" },
	.example = "dsver tag s3://models/ranker prod --version latest~1 --force",
	.operands = "DT",
	.required = 1,
	ARGS(tag_args, .force = false),
	.options = { GROUP(choosing_options, tag_args, selector), { tag_options } },
	.run = tag_run,
	.check = tag_check,
};

#include "core/version/tag.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/table.h"
#include "core/dataset/recognize.h"

static void print_as_json(const char *name, const char *version)
{
	console_json(json_pack("{ss ss?}", "tag", name, "version", version));
}

static struct error *list_tags(const struct args *args, struct dataset *dataset)
{
	SCOPED(tags_release) struct tags tags = { 0 };
	SCOPED(table_release) struct table table = { { "TAG", "VERSION" } };
	TRY(tags_read(dataset, &tags));
	for (const struct tag *tag = tags.items; tag < tags.items + tags.count; tag++) {
		if (args->json) {
			print_as_json(tag->name, tag->version);
		} else {
			table_add(&table, "%s", tag->name);
			table_add(&table, "%s", tag->version);
		}
	}
	table_print(&table);
	return tags.count ? NULL : dataset_check_exists(dataset);
}

static struct error *tag_run(struct args *args)
{
	const char *name = args->operands[1];
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(version_release) struct version version = { 0 };
	TRY(dataset_open(args->operands[0], &dataset));
	if (!name)
		return list_tags(args, dataset);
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
	if (args->json)
		print_as_json(name, version.name);
	if (version.name)
		console_summary("%s names %s.", name, version.name);
	return NULL;
}

static struct error *tag_check(struct args *args)
{
	bool chooses = args->selector.version || args->selector.as_of || args->selector.max_age;
	if (!args->operands[1] && (args->delete || args->force || chooses))
		return args_refuse(args, "the tag's NAME is missing");
	if (args->delete &&chooses)
		return args_refuse(args, "--delete cannot go with the choice of a version");
	return NULL;
}

static const struct cli_option tag_options[] = {
	FLAG(force, 'f', "force", "move the tag if it names another version"),
	FLAG(delete, 'd', "delete", "delete the tag, and keep the version"),
	{ 0 },
};

const struct command tag_command = {
	.name = "tag",
	.summary = "Set, move, delete or list tags",
	.usage = { "DATASET [NAME]" },
	.example = "dsver tag s3://models/ranker prod --version latest~1 --force",
	.operands = "DT",
	.required = 1,
	.options = { choosing_options, tag_options },
	.run = tag_run,
	.check = tag_check,
};

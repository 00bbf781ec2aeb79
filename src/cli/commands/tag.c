#include "core/version/tag.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "cli/root.h"
#include "cli/table.h"
#include "cli/text.h"
#include "core/dataset/recognize.h"
#include "core/version/renamed.h"
#include "core/version/tag_log.h"
#include "core/write/root_tag.h"

struct tag_args {
	struct selector selector;
	const char *message;
	bool force, delete, log, recursive;
};

struct rows {
	const struct cmdline *line;
	struct table table;
	size_t count;
};

static json_t *tag_object(const struct cmdline *line, const struct dataset *dataset,
			  const char *name, const char *version)
{
	const struct tag_args *args = line->args;
	SCOPED(str_drop) char *home = present_url(line, dataset->url), *safe = text_escape(name);
	json_t *object = memory_check(
		json_pack("{ss ss?}", "tag", str_is_utf8(name) ? name : safe, "version", version));
	record_set(object, "dataset", args->recursive ? home : NULL);
	return object;
}

/* Takes the object, and prints it or these cells. */
static void add_row(struct rows *rows, const char *key, json_t *object, const char *const cells[],
		    size_t count)
{
	rows->count++;
	if (rows->line->json) {
		console_json(object);
		return;
	}
	json_decref(object);
	table_add_key(&rows->table, key);
	for (size_t i = 0; i < count; i++)
		table_add(&rows->table, "%s", cells[i] ? cells[i] : "-");
}

static struct error *list_tags(struct dataset *dataset, const char *key, void *arg)
{
	struct rows *rows = arg;
	SCOPED(tags_release) struct tags tags = { 0 };
	TRY(renamed_check(dataset));
	TRY(tags_read(dataset, &tags));
	for (const struct tag *tag = tags.items; tag < tags.items + tags.count; tag++)
		add_row(rows, key, tag_object(rows->line, dataset, tag->name, tag->version),
			(const char *[]){ tag->name, tag->version }, 2);
	return tags.count ? NULL : dataset_check_exists(dataset);
}

static void add_event(struct rows *rows, const struct dataset *dataset, const char *key,
		      const char *name, const struct tag_event *event)
{
	const char *time = record_text(event->entry, "time"),
		   *author = record_text(event->entry, "author"),
		   *message = record_text(event->entry, "message");
	json_t *object = tag_object(rows->line, dataset, name, event->new);
	json_object_update_new(object,
			       json_pack("{ss? ss? ss? ss? ss?}", "time", time, "old", event->old,
					 "new", event->new, "author", author, "message", message));
	json_object_del(object, "version");
	add_row(rows, key, object,
		(const char *[]){ time, name, event->old, event->new, author,
				  message ? message : "" },
		6);
}

static struct error *list_log(struct dataset *dataset, const char *key, void *arg)
{
	struct rows *rows = arg;
	const char *wanted = rows->line->operands[1];
	SCOPED(tag_logs_release) struct tag_logs logs = { 0 };
	if (wanted)
		TRY(tag_check_name(dataset, wanted));
	TRY(renamed_check(dataset));
	TRY(tag_logs_read(dataset, wanted, &logs));
	for (size_t i = logs.count; i--;)
		add_event(rows, dataset, key, logs.items[i].name, &logs.items[i].event);
	return logs.count ? NULL : dataset_check_exists(dataset);
}

static struct error *list(const struct cmdline *line)
{
	static const struct table of_tags = { { "DATASET", "TAG", "VERSION" } };
	static const struct table of_log = { { "DATASET", "TIME", "TAG", "OLD", "NEW", "AUTHOR",
					       "MESSAGE" } };
	const struct tag_args *args = line->args;
	struct rows rows = { line, args->log ? of_log : of_tags };
	rows.table.omits_key = !args->recursive;
	struct error *err =
		root_stream(line, args->recursive, args->log ? list_log : list_tags, &rows);
	table_print(&rows.table);
	return err || rows.count || !line->operands[1]
		       ? err
		       : error_new(ERR_NOT_FOUND, "there has been no tag %s", line->operands[1]);
}

static struct error *change_root(const struct cmdline *line, struct tag_change change)
{
	const struct tag_args *args = line->args;
	SCOPED(members_release) struct members members = { 0 };
	TRY(root_open(line, true, &members));
	struct error *err = args->delete ? root_untag(&members, change)
					 : root_tag(&members, &args->selector, change);
	for (const struct member *member = members.items; member < members.items + members.count;
	     member++)
		if (line->json)
			console_json(tag_object(line, member->dataset, change.name,
						member->version.name));
		else
			present_keyed(member->key,
				      args->delete ? change.name : member->version.name);
	return err;
}

static struct error *tag_run(struct cmdline *line)
{
	const struct tag_args *args = line->args;
	struct tag_change change = { line->operands[1], NULL, args->force, args->message };
	if (!change.name || args->log)
		return list(line);
	if (args->recursive)
		return change_root(line, change);
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(version_release) struct version version = { 0 };
	SCOPED(str_drop) char *before = NULL;
	TRY(dataset_open(line->operands[0], &dataset));
	TRY(tag_check_name(dataset, change.name));
	TRY(args->delete ? renamed_check(dataset)
			 : resolve(dataset, &args->selector, RECORD_HEADER, &version));
	TRY(tag_check_version(dataset, &version));
	change.version = version.name;
	TRY(args->delete ? tag_delete(dataset, change.name, change.message)
			 : tag_set(dataset, change, &before));
	if (line->json)
		console_json(tag_object(line, dataset, change.name, version.name));
	if (before && !str_equal(before, version.name))
		present_moved_tag(change.name, before, version.name);
	else if (version.name)
		console_summary("%s names %s.", change.name, version.name);
	return NULL;
}

static struct error *tag_check(struct cmdline *line)
{
	const struct tag_args *args = line->args;
	bool chooses = selector_is_given(&args->selector);
	bool changes = args->delete || args->force || args->message || chooses;
	if (args->log && changes)
		return cmdline_refuse(line,
				      "--log only lists, so it takes no option that changes a tag");
	if (!line->operands[1] && changes)
		return cmdline_refuse(line, "the tag's NAME is missing");
	if (chooses && args->delete)
		return cmdline_refuse(line, "--delete cannot go with the choice of a version");
	return NULL;
}

static const struct cli_option tag_options[] = {
	FLAG(tag_args, force, 'f', "force", "move the tag if it names another version"),
	FLAG(tag_args, delete, 'd', "delete", "delete the tag, and keep the version"),
	OPTION(message, tag_args, message, 'm', "message", "TEXT", "say why, for the log"),
	FLAG(tag_args, log, 0, "log", "list who set, moved and deleted tags"),
	FLAG(tag_args, recursive, 'r', "recursive", "cover every dataset under a root"),
	{ 0 },
};

const struct command tag_command = {
	.name = "tag",
	.summary = "Set, move, delete or list tags",
	.usage = { "DATASET [NAME]", "DATASET [NAME] --log", "-r ROOT [NAME]" },
	.example = "dsver tag s3://models/ranker prod --version prod~1 --force -m 'undo'",
	.operands = "DT",
	.required = 1,
	.extra_advice = ": a version goes after --version",
	ARGS(tag_args, .force = false),
	.options = { GROUP(choosing_options, tag_args, selector), { tag_options } },
	.common = { "version", "force", "delete", "message", "log" },
	.run = tag_run,
	.check = tag_check,
};

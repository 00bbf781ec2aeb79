#include <inttypes.h>

#include "base/report.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "cli/root.h"
#include "cli/table.h"
#include "cli/text.h"
#include "core/dataset/keyring.h"
#include "core/dataset/recognize.h"
#include "core/read/catalog.h"

struct list_versions_args {
	struct catalog_query listing;
	struct sift sift;
	bool recursive;
};

struct rows {
	const struct cmdline *line;
	struct table table;
};

static void add_details(struct table *table, const struct version *version, const struct tags *tags)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	const char *message = record_text(version->manifest, "message");
	struct totals totals;
	bool is_known = version_totals(version, &totals);
	table_take(table, text_age(name_time(version->name)));
	table_take(table, !is_known ? str_copy("-") : text_size(totals.bytes));
	table_take(table, !is_known ? str_copy("-") : str_format("%" PRIu64, totals.files));
	table_take(table, tags_on(tags, version->name, &names) ? strlist_join(&names, ",")
							       : str_copy("-"));
	table_add(table, "%s", message ? message : "");
}

static struct error *list_dataset(struct dataset *dataset, const char *key, void *arg)
{
	struct rows *rows = arg;
	const struct cmdline *line = rows->line;
	const struct list_versions_args *args = line->args;
	struct catalog_query query = args->listing;
	SCOPED(catalog_release) struct catalog catalog = { 0 };
	SCOPED(tags_release) struct tags tags = { 0 };
	query.details |= line->json;
	SCOPED(str_drop) char *path = args->sift.path ? selection_glob(args->sift.path) : NULL;
	TRY(path || args->sift.meta
		    ? sift_versions(dataset, &query, (struct sift){ args->sift.meta, path },
				    &catalog)
		    : catalog_list(dataset, &query, &catalog));
	if (!catalog.count)
		return args->recursive ? NULL : dataset_check_exists(dataset);
	if (query.details && catalog.items->locked && password_is_set()) {
		SCOPED(error_drop) struct error *refusal = keyring_unlock(dataset);
		if (refusal)
			report_warning("sizes and messages are left out: %s", refusal->message);
	}
	if (query.details)
		TRY(tags_read(dataset, &tags));
	for (const struct version *version = catalog.items; version < catalog.items + catalog.count;
	     version++) {
		if (line->json) {
			console_json(present_version(line, dataset, version, &tags));
		} else if (!args->recursive && !query.details) {
			console_print("%s\n", version->name);
		} else {
			table_add_key(&rows->table, key);
			table_add(&rows->table, "%s", version->name);
			if (query.details)
				add_details(&rows->table, version, &tags);
		}
	}
	return NULL;
}

static struct error *list_versions_run(struct cmdline *line)
{
	const struct list_versions_args *args = line->args;
	struct rows rows = { line,
			     { { "DATASET", "VERSION", ">AGE", ">SIZE", ">FILES", "TAGS",
				 "MESSAGE" },
			       args->listing.details,
			       !args->recursive } };
	if (!args->listing.details)
		rows.table.headings[2] = NULL;
	if (!args->recursive)
		TRY(operand_take_pinned(line, NULL));
	struct error *err = root_stream(line, args->recursive, list_dataset, &rows);
	table_print(&rows.table);
	return err;
}

static const struct cli_option list_options[] = {
	FLAG(list_versions_args, listing.details, 'l', "long",
	     "add age, size, files, tags and message"),
	OPTION(count, list_versions_args, listing.limit, 'n', "limit", "N", "only the newest N"),
	OPTION(time, list_versions_args, listing.since, 0, "since", "TIME",
	       "only those from TIME on"),
	OPTION(time, list_versions_args, listing.until, 0, "until", "TIME",
	       "only those up to TIME"),
	OPTION(text, list_versions_args, sift.path, 0, "path", "PATH",
	       "only those that changed this file or folder"),
	OPTION(meta, list_versions_args, sift.meta, 0, "where", "KEY=VALUE",
	       "only those with this fact (repeatable)"),
	FLAG(list_versions_args, recursive, 'r', "recursive", "cover every dataset under a root"),
	FLAG(list_versions_args, listing.archived, 0, "archived", "list the archives instead"),
	{ 0 },
};

const struct command list_versions_command = {
	.name = "list-versions",
	.summary = "List the versions, newest first",
	.usage = { "DATASET", "-r ROOT" },
	.example = "dsver list-versions s3://lake/events -l -n 10",
	.operands = "D",
	.required = 1,
	ARGS(list_versions_args, .listing = { TIME_FIRST, TIME_LAST, UINT64_MAX }),
	.options = { { list_options } },
	.run = list_versions_run,
};

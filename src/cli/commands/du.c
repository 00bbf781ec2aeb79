#include <inttypes.h>

#include "base/report.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "cli/root.h"
#include "cli/table.h"
#include "cli/text.h"
#include "core/dataset/recognize.h"
#include "core/read/catalog.h"
#include "core/read/footprint.h"
#include "core/version/manifest.h"

struct du_args {
	bool details, recursive;
};

struct report {
	const struct cmdline *line;
	struct table versions, datasets;
};

/* The catalog is newest first, and the footprint has its versions oldest first. */
struct measured {
	struct catalog catalog;
	struct footprint footprint;
};

static void measured_release(struct measured *measured)
{
	catalog_release(&measured->catalog);
	footprint_release(&measured->footprint);
}

static uint64_t size_of(const struct measured *measured, size_t index)
{
	struct totals totals;
	version_totals(&measured->catalog.items[index], &totals);
	return totals.bytes;
}

static uint64_t exclusive_to(const struct measured *measured, size_t index)
{
	return measured->footprint.holdings[measured->catalog.count - 1 - index].exclusive;
}

static void print_as_json(const struct cmdline *line, const struct dataset *dataset,
			  const struct measured *measured)
{
	const struct du_args *args = line->args;
	SCOPED(str_drop) char *home = present_url(line, dataset->url);
	json_t *object = json_object();
	json_auto_t *versions = json_array();
	record_set(object, "dataset", home);
	record_set_number(object, "stored", measured->footprint.stored);
	record_set_number(object, "archives", measured->footprint.archives);
	record_set_number(object, "leftovers", measured->footprint.leftovers);
	for (size_t i = 0; args->details && i < measured->catalog.count; i++) {
		const struct version *version = &measured->catalog.items[i];
		json_array_append_new(versions,
				      json_pack("{ss ss sI sI}", "version", version->name, "layout",
						layout_name(version->layout), "bytes",
						(json_int_t)size_of(measured, i), "exclusive",
						(json_int_t)exclusive_to(measured, i)));
	}
	if (args->details)
		json_object_set(object, "versions", versions);
	console_json(object);
}

/* A script gets bytes, which it can add up and sort. */
static void add_size(struct table *table, uint64_t bytes)
{
	table_take(table, console.terminal ? text_size(bytes) : str_format("%" PRIu64, bytes));
}

static void add_rows(struct report *report, const char *key, const struct measured *measured)
{
	const struct du_args *args = report->line->args;
	for (size_t i = 0; args->details && i < measured->catalog.count; i++) {
		table_add_key(&report->versions, key);
		table_add(&report->versions, "%s", measured->catalog.items[i].name);
		add_size(&report->versions, size_of(measured, i));
		add_size(&report->versions, exclusive_to(measured, i));
		table_add(&report->versions, "%s", layout_name(measured->catalog.items[i].layout));
	}
	add_size(&report->datasets, measured->footprint.stored);
	add_size(&report->datasets, measured->footprint.archives);
	add_size(&report->datasets, measured->footprint.leftovers);
	table_add(&report->datasets, "%s", key);
}

static struct error *measure_dataset(struct dataset *dataset, const char *key, void *arg)
{
	struct report *report = arg;
	const struct du_args *args = report->line->args;
	SCOPED(measured_release) struct measured measured = { 0 };
	SCOPED(strlist_release) struct strlist names = { 0 };
	TRY(catalog_list(
		dataset,
		&(struct catalog_query){ TIME_FIRST, TIME_LAST, UINT64_MAX, args->details },
		&measured.catalog));
	if (!measured.catalog.count)
		TRY(dataset_check_exists(dataset));
	for (size_t i = measured.catalog.count; i--;)
		strlist_add(&names, measured.catalog.items[i].name);
	struct error *err = footprint_measure(dataset, &names, true, &measured.footprint);
	if (err && err->kind != ERR_DAMAGED)
		return err;
	SCOPED(str_drop) char *unlisted = text_size(measured.footprint.unlisted);
	if (measured.footprint.unlisted)
		report_warning("%s of %s is held by versions that are not listed, as one is that "
			       "has lost its folder; 'dsver verify --all --repair' mends those",
			       unlisted, dataset->url);
	if (report->line->json)
		print_as_json(report->line, dataset, &measured);
	else
		add_rows(report, !args->recursive ? dataset->name : *key ? key : ".", &measured);
	return err;
}

static struct error *du_run(struct cmdline *line)
{
	const struct du_args *args = line->args;
	struct report report = { line,
				 { { "DATASET", "VERSION", ">SIZE", ">EXCLUSIVE", "LAYOUT" },
				   .omits_key = !args->recursive },
				 { { ">STORED", ">ARCHIVES", ">LEFTOVERS", "DATASET" } } };
	struct error *err = root_stream(line, args->recursive, measure_dataset, &report);
	bool has_versions = report.versions.cells.count;
	table_print(&report.versions);
	if (has_versions)
		console_print("\n");
	table_print(&report.datasets);
	return err;
}

static const struct cli_option du_options[] = {
	FLAG(du_args, details, 'l', "long", "add each version's size, and what only it holds"),
	FLAG(du_args, recursive, 'r', "recursive", "cover every dataset under a root"),
	{ 0 },
};

const struct command du_command = {
	.name = "du",
	.summary = "Show what a dataset takes in its store",
	.usage = { "DATASET [-l]", "-r ROOT" },
	.example = "dsver du -r s3://lake | sort -rn | head",
	.operands = "D",
	.required = 1,
	ARGS(du_args, .details = false),
	.options = { { du_options } },
	.run = du_run,
};

#include "core/prune/prune.h"

#include <inttypes.h>

#include "base/report.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "cli/root.h"
#include "cli/table.h"
#include "cli/text.h"
#include "core/pool/objects.h"

struct prune_args {
	struct prune_options prune;
	const char *archive_to;
	bool recursive;
};

struct report {
	const struct cmdline *line;
	struct store *archive_root; /* what --archive-to names, or NULL */
	struct table table;
	size_t removed, swept;
	uint64_t frees, takes;
	struct strlist notes; /* printed after the table */
	bool hides_paths;     /* in this dataset, a version's folder may hold only a marker */
	bool shows_frees;     /* in this dataset, a version's size does not tell what it frees */
};

static void report_release(struct report *report)
{
	store_drop(&report->archive_root);
	strlist_release(&report->notes);
}

static void list_reasons(const struct cmdline *line, unsigned reasons, struct strlist *out)
{
	const struct prune_args *args = line->args;
	for (unsigned bit = 0; reason_name(bit); bit++)
		if (reasons & 1U << bit)
			strlist_add(out, reason_name(bit));
	if (!reasons && !line->json)
		strlist_add(out, args->prune.version ? "named" : "no rule keeps it");
}

static void print_decision(struct report *report, struct dataset *dataset, const char *key,
			   const struct decision *decision)
{
	const struct cmdline *line = report->line;
	const struct prune_args *args = line->args;
	const char *action = decision->reasons	   ? "keep"
			     : args->prune.archive ? "archive"
						   : "remove";
	SCOPED(strlist_release) struct strlist reasons = { 0 };
	list_reasons(line, decision->reasons, &reasons);
	bool foreseen = args->prune.dry_run && !args->prune.archived && !decision->reasons;
	SCOPED(str_drop) char *frees = text_size(decision->frees);
	report->frees += decision->frees;
	report->takes += decision->takes;
	SCOPED(str_drop) char *takes = text_size(decision->takes);
	if (decision->takes && !line->json)
		strlist_take(&reasons, str_format("its archive takes up to %s", takes));
	else if (foreseen && report->shows_frees && !line->json)
		strlist_take(&reasons, str_format("frees %s", frees));
	if (line->json) {
		json_t *object = present_version(line, dataset, &(struct version){ decision->name },
						 &(struct tags){ 0 });
		if (decision->bytes != SIZE_UNKNOWN)
			json_object_set_new(object, "bytes",
					    json_integer((json_int_t)decision->bytes));
		json_object_set_new(object, "tags", json_null());
		if (report->hides_paths)
			json_object_set_new(object, "path", json_null());
		if (foreseen)
			record_set_number(object, "frees", decision->frees);
		if (decision->takes)
			record_set_number(object, "takes", decision->takes);
		record_set(object, "action", action);
		json_object_set_new(object, "reasons", json_of_strings(&reasons));
		console_json(object);
	} else if (args->prune.dry_run) {
		table_add_key(&report->table, key);
		table_add(&report->table, "%s", decision->name);
		table_add(&report->table, "%s", action);
		table_take(&report->table, decision->bytes == SIZE_UNKNOWN
						   ? str_copy("-")
						   : text_size(decision->bytes));
		table_take(&report->table, strlist_join(&reasons, ", "));
	} else if (args->recursive) {
		present_keyed(key, decision->name);
	} else {
		console_line("%s", decision->name);
	}
}

static void print_swept(struct report *report, struct dataset *dataset, const char *key,
			const struct swept *swept)
{
	const struct cmdline *line = report->line;
	const struct prune_args *args = line->args;
	report->swept += swept->leftovers.count;
	for (size_t i = 0; !args->prune.dry_run && i < swept->versions.count;
	     i++, report->removed++)
		print_decision(
			report, dataset, key,
			&(struct decision){ swept->versions.items[i], .bytes = SIZE_UNKNOWN });
	for (size_t i = 0; args->prune.dry_run && !line->json && i < swept->leftovers.count; i++)
		console_line("sweep %s%s%s", swept->leftovers.items[i],
			     args->recursive ? " in " : "", args->recursive ? key : "");
}

static void note_sharing(struct report *report, const char *key, const struct prune_result *result)
{
	const struct prune_args *args = report->line->args;
	SCOPED(str_drop)
	char *size = text_size(result->collected.bytes), *kept = text_size(result->bytes_kept);
	if (args->prune.dry_run && result->collected.objects && !report->line->json)
		strlist_take(&report->notes,
			     str_format("collect %" PRIu64 " objects, %s%s%s",
					result->collected.objects, size,
					args->recursive ? " in " : "", args->recursive ? key : ""));
	if (result->bytes_kept && (args->prune.dry_run || result->decisions.items[0].removed))
		report_warning("other versions keep %s of the bytes of %s; dsver-recipes(7) tells "
			       "how to erase them",
			       kept, result->decisions.items[0].name);
}

static struct error *prune_dataset(struct dataset *dataset, const char *key, void *arg)
{
	struct report *report = arg;
	const struct prune_args *args = report->line->args;
	struct prune_options options = args->prune;
	SCOPED(store_drop)
	struct store *archive_dir = options.archive_dir =
		report->archive_root ? store_child(report->archive_root, *key ? key : dataset->name)
				     : NULL;
	SCOPED(prune_result_release) struct prune_result result = { 0 };
	struct error *err = report->line->json ? objects_find(dataset) : NULL;
	report->hides_paths = !err;
	error_free(err);
	err = prune(dataset, &options, &result);
	key = *key ? key : ".";
	print_swept(report, dataset, key, &result.swept);
	report->shows_frees = result.found_objects;
	note_sharing(report, key, &result);
	for (const struct decision *decision = result.decisions.items;
	     decision < result.decisions.items + result.decisions.count; decision++) {
		if (decision->removed || (options.dry_run && !err))
			print_decision(report, dataset, key, decision);
		report->removed += decision->removed;
	}
	return error_first(err, console_flush());
}

static void summarize_forecast(const struct report *report)
{
	SCOPED(str_drop) char *frees = text_size(report->frees), *takes = text_size(report->takes);
	if (report->takes)
		console_summary(
			"The archives would take up to %s, and less if the data compresses.",
			takes);
	if (report->takes && !report->archive_root && !report->frees)
		console_summary("That may be more than removing those versions frees.");
	else if (report->frees)
		console_summary("Removing those versions would free %s%s.", frees,
				report->takes && !report->archive_root ? " more than that" : "");
}

static struct error *prune_run(struct cmdline *line)
{
	const struct prune_args *args = line->args;
	SCOPED(report_release)
	struct report report = { line,
				 .table = { { "DATASET", "VERSION", "FATE", ">SIZE", "REASON" },
					    .aligned = true,
					    .omits_key = !args->recursive } };
	if (args->archive_to)
		TRY(store_connect(args->archive_to, &report.archive_root));
	struct error *err = root_stream(line, args->recursive, prune_dataset, &report);
	table_print(&report.table);
	for (size_t i = 0; i < report.notes.count; i++)
		console_line("%s", report.notes.items[i]);
	if (!err)
		summarize_forecast(&report);
	if (!err && !args->prune.dry_run)
		console_summary("Versions %s: %zu. Leftovers swept: %zu.",
				args->prune.archive ? "archived" : "removed", report.removed,
				report.swept);
	return err;
}

static struct error *prune_check(struct cmdline *line)
{
	struct prune_args *args = line->args;
	struct prune_options *prune = &args->prune;
	prune->archive |= args->archive_to != NULL;
	int ways = rules_keep_any(&prune->rules) + (prune->version != NULL) + prune->leftovers;
	if (!ways)
		return cmdline_refuse(line,
				      "no rule keeps anything: give a --keep option above 0, or "
				      "--version or --leftovers");
	if (ways > 1)
		return cmdline_refuse(line,
				      "keep rules, --version and --leftovers cannot go together");
	if (prune->force && !prune->version && !prune->leftovers)
		return cmdline_refuse(line, "--force goes only with --version or --leftovers");
	if (prune->version && args->recursive)
		return cmdline_refuse(
			line, "--version names a version of one dataset, so it cannot go with -r");
	if (prune->archive + prune->archived + prune->leftovers > 1)
		return cmdline_refuse(line,
				      "--archive, --archived and --leftovers cannot go together");
	return NULL;
}

/* These rules follow restic, where 6m is six months. Six minutes would remove nearly everything. */
static struct error *take_window(void *duration, const char *text)
{
	const char *unit = text + strspn(text, "0123456789");
	if (*unit == 'm' && unit[1] != 's')
		return error_new(ERR_USAGE,
				 "'%s' could be minutes or months: give it in s, h, d or w", text);
	return take_duration(duration, text);
}

#define KEEP(period, name, unit)                                             \
	OPTION(count, prune_args, prune.rules.periods[period], 0, name, "N", \
	       "keep one for each of the last N " unit)

static const struct cli_option prune_options[] = {
	OPTION(count, prune_args, prune.rules.last, 0, "keep-last", "N",
	       "keep the newest N versions"),
	OPTION(window, prune_args, prune.rules.within, 0, "keep-within", "DUR",
	       "keep the versions younger than DUR"),
	KEEP(PERIOD_HOUR, "keep-hourly", "hours"),
	KEEP(PERIOD_DAY, "keep-daily", "days"),
	KEEP(PERIOD_WEEK, "keep-weekly", "weeks"),
	KEEP(PERIOD_MONTH, "keep-monthly", "months"),
	KEEP(PERIOD_YEAR, "keep-yearly", "years"),
	OPTION(text, prune_args, prune.version, 0, "version", "SEL", "remove this one version"),
	FLAG(prune_args, prune.force, 'f', "force", "let --version or --leftovers remove more"),
	FLAG(prune_args, prune.leftovers, 0, "leftovers",
	     "only sweep what dead writers and jobs left"),
	FLAG(prune_args, prune.archive, 0, "archive", "archive each version before removing it"),
	OPTION(location, prune_args, archive_to, 0, "archive-to", "URL",
	       "like --archive, but put the archives at URL"),
	FLAG(prune_args, prune.archived, 0, "archived", "prune the archives instead"),
	FLAG(prune_args, prune.dry_run, 0, "dry-run",
	     "say what would go and why, and change nothing"),
	FLAG(prune_args, recursive, 'r', "recursive", "cover every dataset under a root"),
	{ 0 },
};

const struct command prune_command = {
	.name = "prune",
	.summary = "Remove or archive old versions, and sweep leftovers",
	.usage = { "DATASET --keep-RULE...", "DATASET --version SEL [--force]",
		   "DATASET --leftovers [--force]" },
	.example = "dsver prune s3://lake/events --keep-last 10 --keep-monthly 12 --archive",
	.operands = "D",
	.required = 1,
	ARGS(prune_args, .recursive = false),
	.options = { { prune_options } },
	.common = { "keep-last", "keep-within", "keep-daily", "keep-weekly", "keep-monthly",
		    "archive", "version", "dry-run" },
	.run = prune_run,
	.check = prune_check,
};

#include "base/path.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/offer.h"
#include "cli/present.h"
#include "core/pin/pull.h"
#include "core/read/open.h"

struct status_args {
	struct selector selector;
	struct strlist excludes;
	const char *lock;
	bool checksum;
};

static struct status status_for(struct change_printer *printer, struct unmatched *unmatched)
{
	const struct status_args *args = printer->line->args;
	return (struct status){
		.excludes = &args->excludes, args->checksum, present_each_change, printer, unmatched
	};
}

static struct error *compare_pins(const struct cmdline *line)
{
	const struct status_args *args = line->args;
	SCOPED(lockfile_release) struct lockfile lock = { 0 };
	struct error *err = NULL;
	TRY(lockfile_open(args->lock, &lock));
	SCOPED(unmatched_drop)
	struct unmatched *unmatched = unmatched_new(NULL, &args->excludes, lock.count);
	struct change_printer printer = { line };
	for (size_t i = 0; i < lock.count && !error_is(err, ERR_INTERRUPTED); i++) {
		printer.dir = lock.items[i].dest;
		struct error *failure =
			pull_status(&lock, &lock.items[i], status_for(&printer, unmatched));
		if (failure && err)
			report_warning("%s", failure->message);
		else if (!failure && !path_exists(lock.dir, lock.items[i].dest))
			console_summary("%s is not here; 'dsver pull' fetches it.",
					lock.items[i].dest);
		err = error_first(err, failure);
	}
	if (!err && !printer.count)
		console_summary("All that %s names is as pinned.", path_base(lock.path));
	return err ? err : cmdline_tell_changes(line, printer.count);
}

static struct error *compare_pin(const struct cmdline *line, const struct lookup *lookup)
{
	const struct status_args *args = line->args;
	SCOPED(unmatched_drop)
	struct unmatched *unmatched = unmatched_new(NULL, &args->excludes, 1);
	struct change_printer printer = { line, "", path_base(lookup->pin->dest) };
	TRY(pull_status(&lookup->lock, lookup->pin, status_for(&printer, unmatched)));
	console_summary("%s the pinned version, %s.",
			printer.count ? "These are the changes from" : "Nothing differs from",
			lookup->pin->version);
	return cmdline_tell_changes(line, printer.count);
}

/* A dataset on this host is not opened yet, since a folder with a baseline needs no store. */
static struct error *status_offer(struct cmdline *line, struct offer *out)
{
	const struct status_args *args = line->args;
	if (!line->elsewhere[0])
		return NULL;
	TRY(offer_version(line, &args->selector, out));
	return content_of_version(out->dataset, &out->chosen, &out->content);
}

static struct error *compare_with_version(const struct cmdline *line, struct offer *offer,
					  struct status *status)
{
	const struct status_args *args = line->args;
	if (!offer->content) {
		struct error *err = offer_version(line, &args->selector, offer);
		if (error_is(err, ERR_NOT_FOUND) && !line->operands[1] &&
		    !selector_is_given(&args->selector))
			str_replace(&err->hint,
				    str_copy("the dataset comes first, and then the folder; 'dsver "
					     "status' alone compares the pinned folders"));
		TRY(err);
		TRY(baseline_lend_pages(&status->baseline, &offer->chosen));
		TRY(content_of_version(offer->dataset, &offer->chosen, &offer->content));
	}
	return status_against(status, offer->content, offer->original.version);
}

static void summarize(const struct change_printer *printer, const struct offer *offer,
		      const char *compared)
{
	const struct cmdline *line = printer->line;
	const struct status_args *args = line->args;
	const char *latest = selector_is_given(&args->selector) ? NULL : offer->original.version;
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(version_release) struct version version = { 0 };
	if (!console.attended || console.quiet)
		return;
	console_summary("%s version %s.",
			printer->count ? "These are the changes from" : "Nothing differs from",
			compared);
	if (!latest && !line->elsewhere[0]) {
		SCOPED(error_drop) struct error *err = operand_open(line, &dataset);
		if (!err)
			err = resolve(dataset, &(struct selector){ 0 }, RECORD_HEADER, &version);
		if (err)
			report_warning("cannot tell whether there is a newer version: %s",
				       err->message);
		latest = err ? NULL : version.name;
	}
	if (str_equal(latest, compared))
		console_summary("That is the latest.");
	else if (latest)
		console_summary("The latest is %s, %s; 'dsver load --update' fetches it.", latest,
				strcmp(latest, compared) > 0 ? "which is newer"
							     : "as that one is gone");
}

static struct error *status_accept(struct cmdline *line, struct offer *offer)
{
	const struct status_args *args = line->args;
	if (!line->operand_count)
		return compare_pins(line);
	SCOPED(lookup_release) struct lookup lookup = { 0 };
	if (line->operand_count == 1)
		TRY(operand_find_pin(line, args->selector.version, &lookup));
	if (lookup.pin && !selector_is_given(&args->selector))
		return compare_pin(line, &lookup);
	if (lookup.pin) {
		line->operands[1] = line->operands[0];
		TRY(operand_take_pinned(line, NULL));
	} else {
		TRY(operand_take_loaded(line, args->selector.version, &lookup));
	}
	SCOPED(str_drop) char *name = NULL, *dataset_id = NULL;
	TRY(offer_dataset_name(line, &name));
	TRY(offer_dataset_id(line, "", &dataset_id));
	SCOPED(unmatched_drop)
	struct unmatched *unmatched = unmatched_new(NULL, &args->excludes, 1);
	struct change_printer printer = { line, "", name };
	SCOPED(status_release) struct status status = status_for(&printer, unmatched);
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	if (!line->elsewhere[0])
		TRY(operand_open(line, &dataset));
	status.place = (struct destination){ line->operands[1], name, .dataset_id = dataset_id,
					     .informant = dataset ? informant_of(dataset)
								  : offer->informant };
	TRY(status_find(&status));
	if (!selector_is_given(&args->selector))
		TRY(baseline_complete(&status.baseline, status.place.informant));
	bool by_baseline = status.baseline.listed && !selector_is_given(&args->selector);
	TRY(by_baseline ? status_against_baseline(&status)
			: compare_with_version(line, offer, &status));
	summarize(&printer, offer, by_baseline ? status.baseline.version : offer->original.version);
	return cmdline_tell_changes(line, printer.count);
}

static struct error *status_check(struct cmdline *line)
{
	const struct status_args *args = line->args;
	if (line->operand_count ? args->lock != NULL : selector_is_given(&args->selector))
		return cmdline_refuse(
			line, "either name a DATASET, or compare with the pins of a lock file");
	return offer_check_local(line, "DIR");
}

static const struct cli_option status_options[] = {
	OPTION(list, status_args, excludes, 0, "exclude", "GLOB",
	       "leave out what matches (repeatable)"),
	FLAG(status_args, checksum, 0, "checksum", "read all files, even if they look unchanged"),
	OPTION(text, status_args, lock, 0, "lock", "LOCKFILE",
	       "use this file, not the nearest " DEFAULT_LOCKFILE),
	{ 0 },
};

const struct command status_command = {
	.name = "status",
	.summary = "List what has changed in a folder, or in all pinned ones",
	.usage = { "DATASET [DIR]", "DIR", "[--lock LOCKFILE]" },
	.example = "dsver status s3://lake/images ./images",
	.operands = "DP",
	ARGS(status_args, .checksum = false),
	.options = { GROUP(choosing_options, status_args, selector),
		     { status_options },
		     { exit_code_options, IN_CMDLINE } },
	.common = { "exit-code", "exclude", "version" },
	.offer = status_offer,
	.accept = status_accept,
	.check = status_check,
};

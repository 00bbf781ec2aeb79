#include <inttypes.h>

#include "base/report.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "cli/root.h"
#include "cli/text.h"
#include "core/read/audit.h"
#include "core/write/enrol.h"

struct verify_args {
	struct selector selector;
	bool all, record, recursive;
};

/* The check of one dataset. With -r its findings are held back, to be printed in order. */
struct checker {
	const struct cmdline *line;
	struct member *member;
	struct audit audit;
	struct buffer output;
};

static void note_finding(void *arg, const char *version, const char *problem, const char *key)
{
	struct checker *checker = arg;
	const struct verify_args *args = checker->line->args;
	const struct member *member = checker->member;
	SCOPED(str_drop)
	char *safe = text_escape(key), *place = text_escape(*member->key ? member->key : ".");
	SCOPED(str_drop) char *home = present_url(checker->line, member->dataset->url);
	json_auto_t *object =
		json_pack("{ss ss ss}", "version", version, "problem", problem, "path", safe);
	record_set(object, "dataset", args->recursive ? home : NULL);
	SCOPED(str_drop)
	char *text = checker->line->json ? memory_check(json_dumps(object, JSON_COMPACT))
					 : str_format("%s%s%s\t%s", args->recursive ? place : "",
						      args->recursive ? "\t" : "", problem, safe);
	if (args->recursive)
		buffer_format(&checker->output, "%s\n", text);
	else
		console_print("%s\n", text);
}

static struct error *check_dataset(struct member *member, size_t index, void *arg)
{
	struct checker *checker = (struct checker *)arg + index;
	const struct verify_args *args = checker->line->args;
	struct dataset *dataset = member->dataset;
	struct audit *audit = &checker->audit;
	SCOPED(version_release) struct version version = { 0 };
	*audit = (struct audit){ dataset, note_finding, checker, args->record ? enrol : NULL };
	if (!args->all)
		TRY(args->recursive ? member_read(member, &version)
				    : resolve(dataset, &args->selector, RECORD_WHOLE, &version));
	TRY(args->all ? audit_all(audit) : audit_version(audit, &version));
	if (audit->damaged && !args->all)
		return error_new(ERR_DAMAGED, "version %s of %s is damaged", version.name,
				 dataset->url);
	return audit->damaged ? error_new(ERR_DAMAGED, "%s is damaged, in %zu of its %zu versions",
					  dataset->url, audit->damaged, audit->versions)
			      : NULL;
}

static void summarize(const struct audit *sum, bool is_sound)
{
	if (sum->foreign)
		report_warning(
			"%zu of %zu versions have no manifest, since another program wrote them: "
			"their files can be read, but nothing was checked; --record gives them one",
			sum->foreign, sum->versions);
	if (sum->checked.unhashed)
		report_warning("%" PRIu64 " of %" PRIu64
			       " files have no checksum, so only their sizes were checked",
			       sum->checked.unhashed, sum->checked.files);
	SCOPED(str_drop) char *totals = text_totals(sum->checked);
	if (sum->enrolled)
		console_summary("Versions that got a manifest: %zu.", sum->enrolled);
	if (is_sound && sum->foreign + sum->enrolled < sum->versions)
		console_summary("No damage in %s.", totals);
}

static struct error *verify_run(struct cmdline *line)
{
	const struct verify_args *args = line->args;
	SCOPED(members_release) struct members members = { 0 };
	TRY(root_open(line, args->recursive, &members));
	if (args->recursive && !args->all)
		TRY(members_resolve(&members, &args->selector, RECORD_HEADER));
	SCOPED(memory_drop)
	struct checker *checkers = memory_zeroed(members.count, sizeof(*checkers));
	for (size_t i = 0; i < members.count; i++)
		checkers[i] = (struct checker){ line, &members.items[i] };
	struct error *err = members_each(&members, check_dataset, checkers);
	struct audit sum = { 0 };
	for (struct checker *checker = checkers; checker < checkers + members.count; checker++) {
		console_print("%s", buffer_text(&checker->output));
		buffer_release(&checker->output);
		sum.versions += checker->audit.versions;
		sum.foreign += checker->audit.foreign;
		sum.enrolled += checker->audit.enrolled;
		totals_add(&sum.checked, checker->audit.checked);
	}
	summarize(&sum, !err);
	return err;
}

static struct error *verify_check(struct cmdline *line)
{
	const struct verify_args *args = line->args;
	if (args->all && selector_is_given(&args->selector))
		return cmdline_refuse(line, "--all cannot go with the choice of one version");
	return NULL;
}

static const struct cli_option verify_options[] = {
	FLAG(verify_args, all, 0, "all", "check every version and every archive"),
	FLAG(verify_args, record, 0, "record", "give another program's version a manifest"),
	FLAG(verify_args, recursive, 'r', "recursive", "cover every dataset under a root"),
	{ 0 },
};

const struct command verify_command = {
	.name = "verify",
	.summary = "Read a version, and check it against its manifest",
	.usage = { "DATASET [--all]", "-r ROOT [--all]" },
	.example = "dsver verify /backups/app.sql --all",
	.operands = "D",
	.required = 1,
	ARGS(verify_args, .all = false),
	.options = { GROUP(choosing_options, verify_args, selector), { verify_options } },
	.run = verify_run,
	.check = verify_check,
};

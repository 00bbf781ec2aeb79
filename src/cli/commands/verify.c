
#include <inttypes.h>

#include "base/report.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/text.h"
#include "core/read/audit.h"

struct verify_args {
	struct selector selector;
	bool all;
};

static void print_finding(void *arg, const char *version, const char *problem, const char *key)
{
	const struct cmdline *line = arg;
	SCOPED(str_drop) char *safe = text_escape(key);
	if (line->json)
		console_json(json_pack("{ss ss ss}", "version", version, "problem", problem, "path",
				       safe));
	else
		console_print("%s\t%s\n", problem, safe);
}

static struct error *verify_run(struct cmdline *line)
{
	const struct verify_args *args = line->args;
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(version_release) struct version version = { 0 };
	TRY(dataset_open(line->operands[0], &dataset));
	struct audit audit = { dataset, print_finding, line };
	if (!args->all)
		TRY(resolve(dataset, &args->selector, RECORD_WHOLE, &version));
	TRY(args->all ? audit_all(&audit) : audit_version(&audit, &version));
	if (audit.foreign)
		report_warning("%zu of %zu versions have no manifest, since another program wrote "
			       "them: their files can be read, but nothing was checked",
			       audit.foreign, audit.versions);
	if (audit.checked.unhashed)
		report_warning("%" PRIu64 " of %" PRIu64
			       " files have no checksum, so only their sizes were checked",
			       audit.checked.unhashed, audit.checked.files);
	if (audit.damaged && !args->all)
		return error_new(ERR_DAMAGED, "version %s of %s is damaged", version.name,
				 dataset->url);
	if (audit.damaged)
		return error_new(ERR_DAMAGED, "%s is damaged, in %zu of its %zu versions",
				 dataset->url, audit.damaged, audit.versions);
	SCOPED(str_drop) char *totals = text_totals(audit.checked);
	if (audit.foreign < audit.versions)
		console_summary("No damage in %s.", totals);
	return NULL;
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
	{ 0 },
};

const struct command verify_command = {
	.name = "verify",
	.summary = "Read a version, and check it against its manifest",
	.usage = { "DATASET [--all]" },
	.example = "dsver verify /backups/app.sql --all",
	.operands = "D",
	.required = 1,
	ARGS(verify_args, .all = false),
	.options = { GROUP(choosing_options, verify_args, selector), { verify_options } },
	.run = verify_run,
	.check = verify_check,
};


#include <inttypes.h>

#include "base/report.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/present.h"
#include "core/read/audit.h"

static void print_finding(void *arg, const char *version, const char *problem, const char *key)
{
	const struct args *args = arg;
	SCOPED(str_drop) char *safe = console_escape(key);
	if (args->json)
		console_json(json_pack("{ss ss ss}", "version", version, "problem", problem, "path",
				       safe));
	else
		console_print("%s\t%s\n", problem, safe);
}

static struct error *verify_run(struct args *args)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(version_release) struct version version = { 0 };
	TRY(dataset_open(args->operands[0], &dataset));
	struct audit audit = { dataset, print_finding, args };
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
	SCOPED(str_drop) char *totals = present_totals(audit.checked);
	if (audit.foreign < audit.versions)
		console_summary("No damage in %s.", totals);
	return NULL;
}

static struct error *verify_check(struct args *args)
{
	const struct selector *selector = &args->selector;
	if (args->all && (selector->version || selector->as_of || selector->max_age))
		return args_refuse(args, "--all cannot go with the choice of one version");
	return NULL;
}

static const struct cli_option verify_options[] = {
	FLAG(all, 0, "all", "check every version and every archive"),
	{ 0 },
};

const struct command verify_command = {
	.name = "verify",
	.summary = "Read a version, and check it against its manifest",
	.usage = { "DATASET [--all]" },
	.example = "dsver verify /backups/app.sql --all",
	.operands = "D",
	.required = 1,
	.options = { choosing_options, verify_options },
	.run = verify_run,
	.check = verify_check,
};

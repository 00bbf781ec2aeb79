#include "core/read/verify.h"

#include <inttypes.h>

#include "base/report.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/present.h"
#include "core/read/archive.h"

struct audit {
	const struct args *args;
	struct dataset *dataset;
	size_t versions, damaged;
	struct totals checked;
	size_t foreign; /* versions with nothing to check them against */
};

static void print_finding(const struct audit *audit, const char *version, const char *problem,
			  const char *key)
{
	SCOPED(str_drop) char *safe = console_escape(key);
	if (audit->args->json)
		console_json(json_pack("{ss ss ss}", "version", version, "problem", problem, "path",
				       safe));
	else
		console_print("%s\t%s\n", problem, safe);
}

static struct error *audit_version(struct audit *audit, struct version *version)
{
	SCOPED(verdict_release) struct verdict verdict = { 0 };
	struct error *err = verify_version(audit->dataset, version, &verdict);
	for (size_t i = 0; i < verdict.count && !error_is(err, ERR_NOT_FOUND); i++)
		print_finding(audit, version->name, finding_name(verdict.items[i].kind),
			      verdict.items[i].key);
	TRY(err);
	audit->versions++;
	audit->damaged += verdict.count > 0;
	audit->foreign += !version->manifest;
	if (!version->manifest)
		return NULL;
	audit->checked.files += verdict.checked.files;
	audit->checked.bytes += verdict.checked.bytes;
	audit->checked.unhashed += verdict.checked.unhashed;
	return NULL;
}

static struct error *audit_name(struct audit *audit, const char *name, bool archived)
{
	SCOPED(version_release) struct version version = { 0 };
	struct look look = { RECORD_WHOLE, .thorough = true };
	struct error *err = archived ? archive_look(audit->dataset, name, &version)
				     : version_look(audit->dataset, name, look, &version);
	if (!err && version.state == VERSION_VISIBLE)
		err = audit_version(audit, &version);
	if (error_is(err, ERR_DAMAGED))
		report_warning("%s", err->message);
	if (error_catch(&err, ERR_DAMAGED) || version.lost_payload) {
		print_finding(audit, name, version.lost_payload ? "missing" : "unreadable", name);
		audit->versions++;
		audit->damaged++;
	}
	return error_ignore(err, ERR_NOT_FOUND);
}

static struct error *audit_all(struct audit *audit)
{
	SCOPED(strlist_release) struct strlist names = { 0 }, archives = { 0 };
	TRY(dataset_check_exists(audit->dataset));
	TRY(verify_candidates(audit->dataset, &names));
	TRY(archive_list(audit->dataset, &archives));
	for (size_t i = names.count; i--;)
		TRY(audit_name(audit, names.items[i], false));
	for (size_t i = archives.count; i--;)
		TRY(audit_name(audit, archives.items[i], true));
	return NULL;
}

static struct error *verify_run(struct args *args)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(version_release) struct version version = { 0 };
	TRY(dataset_open(args->operands[0], &dataset));
	struct audit audit = { args, dataset };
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

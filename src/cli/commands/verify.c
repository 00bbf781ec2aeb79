#include <inttypes.h>

#include "base/report.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "cli/root.h"
#include "cli/text.h"
#include "cli/via/via.h"
#include "core/delta/audit.h"
#include "core/repair/repair.h"
#include "core/version/outcome.h"
#include "core/version/tag.h"
#include "core/write/enrol.h"
#include "store/location.h"

struct verify_args {
	struct selector selector;
	bool all, record, recursive, repair, dry_run;
	struct strlist sources;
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

/* A repair runs where the dataset is, so a source has to be there too, or in a store. */
static struct error *open_source(const struct cmdline *line, const char *location,
				 struct store **out)
{
	SCOPED(str_drop) char *prefix = str_format("ssh://%s/", line->host ? line->host : "");
	const char *path = line->host ? str_after(location, prefix) : NULL;
	if (path)
		return store_connect(route_path_on_host(path - 1), out);
	if (!route_is_ssh(location) && (!line->host || location_is_remote(location)))
		return store_connect(location, out);
	struct error *err = error_new(
		ERR_USAGE, "--from must be where the repair runs, or a store that it can reach");
	if (!line->host)
		return error_hint(err, "copy the source to this machine");
	return error_hint(err,
			  "copy the source there; a path on the dataset's host is ssh://%s/PATH",
			  line->host);
}

static struct error *check_sources(const struct cmdline *line)
{
	const struct strlist *sources = &((const struct verify_args *)line->args)->sources;
	for (size_t i = 0; i < sources->count; i++) {
		SCOPED(store_drop) struct store *source = NULL;
		TRY(open_source(line, sources->items[i], &source));
		struct error *err = store_find(source, "", &(struct store_info){ 0 });
		if (error_catch(&err, ERR_NOT_FOUND))
			return error_new(ERR_NOT_FOUND, "the source %s does not exist",
					 store_url(source));
		TRY(err);
	}
	return NULL;
}

/* Under a root, a dataset's source is what lies at the same key, or else the whole source. */
static struct error *add_sources(const struct checker *checker, struct repair *repair)
{
	const struct strlist *sources = &((const struct verify_args *)checker->line->args)->sources;
	for (size_t i = 0; i < sources->count; i++) {
		SCOPED(store_drop) struct store *whole = NULL;
		TRY(open_source(checker->line, sources->items[i], &whole));
		SCOPED(store_drop) struct store *own = store_child(whole, checker->member->key);
		struct error *err = repair_add_source(repair, own);
		TRY(error_catch(&err, ERR_NOT_FOUND) ? repair_add_source(repair, whole) : err);
	}
	return NULL;
}

static struct error *choose_version(const struct checker *checker, struct version *out)
{
	const struct verify_args *args = checker->line->args;
	const struct member *member = checker->member;
	return member->version.name ? member_read(member, out)
				    : resolve(member->dataset, &args->selector, RECORD_WHOLE, out);
}

static struct error *check_one(struct checker *checker, struct repair *repair, struct version *out)
{
	struct error *err = choose_version(checker, out);
	if (repair && error_catch(&err, ERR_DAMAGED)) {
		TRY(repair_lost(repair));
		err = choose_version(checker, out);
	}
	TRY(err);
	TRY(audit_version(&checker->audit, out));
	return repair ? repair_conclude(repair) : NULL;
}

static struct error *advise(const struct checker *checker, struct error *err)
{
	const struct verify_args *args = checker->line->args;
	if (checker->audit.unlisted && checker->audit.unlisted == checker->audit.damaged)
		return outcome_hint_damage(checker->member->dataset, "V", err);
	if (!args->repair || !error_is(err, ERR_DAMAGED))
		return version_hint_repair(checker->member->dataset->url, err);
	/* Any other hint is about what no repair mends, such as a lost manifest. */
	if (err->hint && !str_after(err->hint, "'dsver verify "))
		return err;
	free(TAKE(err->hint));
	if (args->dry_run && checker->audit.mended)
		return error_hint(err, "without --dry-run, what is mendable is mended");
	return error_hint(err,
			  "name a mirror, a folder or a file that has the missing bytes with "
			  "--from; failing that, 'dsver load --salvage' gets out what is sound, "
			  "and 'dsver prune --version V --force' gives a version up");
}

/* A user may be allowed to read the versions, but not the tags. */
static struct error *check_tags(struct dataset *dataset)
{
	SCOPED(tags_release) struct tags tags = { 0 };
	return error_ignore(tags_read_strictly(dataset, &tags), ERR_DENIED);
}

static struct error *check_dataset(struct member *member, size_t index, void *arg)
{
	struct checker *checker = (struct checker *)arg + index;
	const struct verify_args *args = checker->line->args;
	struct dataset *dataset = member->dataset;
	struct audit *audit = &checker->audit;
	SCOPED(version_release) struct version version = { 0 };
	*audit = (struct audit){ dataset, note_finding, checker, args->record ? enrol : NULL };
	SCOPED(repair_drop)
	struct repair *repair = args->repair ? repair_new(audit, args->dry_run) : NULL;
	TRY(add_sources(checker, repair));
	struct error *err = args->all ? audit_all(audit) : check_one(checker, repair, &version);
	if (!err && audit->damaged)
		err = args->all
			      ? error_new(ERR_DAMAGED, "%s is damaged, in %zu of its %zu versions",
					  dataset->url, audit->damaged, audit->versions)
			      : error_new(ERR_DAMAGED, "version %s of %s is damaged", version.name,
					  dataset->url);
	TRY(advise(checker, err));
	TRY(delta_audit(audit, !args->repair   ? DELTA_ONLY_LOOK
			       : args->dry_run ? DELTA_REHEARSE_REPAIR
					       : DELTA_REPAIR));
	return args->all ? check_tags(dataset) : NULL;
}

static void summarize(const struct audit *sum, bool is_sound, bool dry_run)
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
	if (sum->mended)
		console_summary("Stored files that %s mended: %zu.", dry_run ? "would be" : "were",
				sum->mended);
	if (is_sound && sum->foreign + sum->enrolled < sum->versions)
		console_summary("No damage in %s.", totals);
}

static struct error *verify_run(struct cmdline *line)
{
	const struct verify_args *args = line->args;
	SCOPED(members_release) struct members members = { .vouches = true };
	TRY(root_open(line, args->recursive, &members));
	TRY(check_sources(line));
	if (args->recursive && !args->all) {
		struct error *err = members_resolve(&members, &args->selector, RECORD_HEADER);
		/* A repair may yet put back a version that is too damaged to be chosen. */
		TRY(args->repair ? error_ignore(err, ERR_DAMAGED) : err);
	}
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
		sum.mended += checker->audit.mended;
		totals_add(&sum.checked, checker->audit.checked);
	}
	summarize(&sum, !err, args->dry_run);
	return err ? err : members_check_whole(&members);
}

static struct error *verify_check(struct cmdline *line)
{
	const struct verify_args *args = line->args;
	if (args->all && selector_is_given(&args->selector))
		return cmdline_refuse(line, "--all cannot go with the choice of one version");
	if (!args->repair && (args->sources.count || args->dry_run))
		return cmdline_refuse(line, "%s needs --repair",
				      args->dry_run ? "--dry-run" : "--from");
	if (args->dry_run && args->record)
		return cmdline_refuse(line, "--dry-run cannot go with --record");
	return NULL;
}

static const struct cli_option verify_options[] = {
	FLAG(verify_args, all, 0, "all", "check every version and every archive"),
	FLAG(verify_args, repair, 0, "repair", "mend what is damaged, in place"),
	OPTION(list, verify_args, sources, 0, "from", "SOURCE",
	       "a mirror, folder or file to mend from"),
	FLAG(verify_args, dry_run, 0, "dry-run", "with --repair, say what could be mended"),
	FLAG(verify_args, record, 0, "record", "give another program's version a manifest"),
	FLAG(verify_args, recursive, 'r', "recursive", "cover every dataset under a root"),
	{ 0 },
};

const struct command verify_command = {
	.name = "verify",
	.summary = "Read a version, and check it against its manifest",
	.usage = { "DATASET [--all] [--repair [--from SOURCE]...]",
		   "-r ROOT [--all] [--repair [--from SOURCE]...]" },
	.example = "dsver verify /backups/app.sql --all",
	.operands = "D",
	.required = 1,
	ARGS(verify_args, .all = false),
	.options = { GROUP(choosing_options, verify_args, selector), { verify_options } },
	.common = { "all", "version", "repair", "from" },
	.run = verify_run,
	.check = verify_check,
};

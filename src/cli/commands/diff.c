#include <unistd.h>

#include "base/path.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/lock_diff.h"
#include "cli/patch.h"
#include "cli/text.h"
#include "core/read/open.h"

struct diff_args {
	bool stat, patch;
	const char *tool, *lock;
};

struct comparison {
	const struct cmdline *line;
	struct version versions[2];
	struct content *contents[2];
	const char *name;    /* the dataset's */
	struct patch *patch; /* if set, the changes are added to it instead of being printed */
	size_t counts[CHANGE_REMOVED + 1];
	uint64_t bytes[2]; /* of the files that differ, before and after */
};

static void comparison_release(struct comparison *comparison)
{
	for (size_t i = 0; i < 2; i++) {
		content_drop(&comparison->contents[i]);
		version_release(&comparison->versions[i]);
	}
}

static void note_change(enum change change, const struct file *file, void *arg)
{
	struct comparison *comparison = arg;
	const struct diff_args *args = comparison->line->args;
	uint64_t sizes[2];
	for (size_t i = 0; i < 2; i++) {
		const struct file *side = filelist_find(comparison->contents[i]->files, file->path);
		sizes[i] = side && !side->is_dir ? side->size : SIZE_UNKNOWN;
		comparison->bytes[i] += sizes[i] == SIZE_UNKNOWN ? 0 : sizes[i];
	}
	comparison->counts[change]++;
	if (comparison->patch)
		ARRAY_PUSH(comparison->patch, (struct patch_file){ change,
								   str_copy(file->path),
								   file->is_dir,
								   { sizes[0], sizes[1] } });
	else
		present_change(comparison->line,
			       (struct shown_change){ change, file->path, file->is_dir, "",
						      comparison->name, args->stat ? sizes : NULL },
			       NULL);
}

/* The default OLD is counted back from NEW, so that a save meanwhile cannot shift the pair. */
static struct error *resolve_pair(const struct cmdline *line, struct dataset *dataset,
				  struct version *old, struct version *new)
{
	TRY(resolve_operand(dataset, line->operands[2], RECORD_WHOLE, new));
	if (line->operands[1])
		return resolve_operand(dataset, line->operands[1], RECORD_WHOLE, old);
	struct error *err =
		resolve(dataset, &(struct selector){ "latest~1", new->name, .or_older = true },
			RECORD_WHOLE, old);
	if (error_catch(&err, ERR_NOT_FOUND))
		return error_new(ERR_NOT_FOUND, "%s has no version before %s to compare it with",
				 dataset->url, new->name);
	return err;
}

static struct error *compare(struct dataset *dataset, struct comparison *comparison)
{
	struct version *old = &comparison->versions[0], *new = &comparison->versions[1];
	comparison->name = dataset->name;
	TRY(resolve_pair(comparison->line, dataset, old, new));
	TRY(contents_of_pair(dataset, (struct version *[]){ old, new }, comparison->contents));
	return diff(comparison->contents[0], comparison->contents[1], note_change, comparison);
}

static struct error *diff_run(struct cmdline *line)
{
	const struct diff_args *args = line->args;
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(comparison_release) struct comparison comparison = { line };
	if (args->lock)
		return lock_diff_print(line, args->lock, args->stat);
	TRY(operand_take_pinned(line, NULL));
	TRY(operand_open(line, &dataset));
	TRY(compare(dataset, &comparison));
	const size_t *counts = comparison.counts,
		     changed = counts[CHANGE_MODIFIED] + counts[CHANGE_MODE];
	SCOPED(str_drop)
	char *before = text_size(comparison.bytes[0]), *after = text_size(comparison.bytes[1]);
	if (args->stat)
		console_summary(
			"%zu added, %zu changed, %zu removed. Those files had %s, and have %s.",
			counts[CHANGE_ADDED], changed, counts[CHANGE_REMOVED], before, after);
	return cmdline_tell_changes(line, counts[CHANGE_ADDED] + changed + counts[CHANGE_REMOVED]);
}

static struct error *patch_offer(struct cmdline *line, struct offer *out)
{
	SCOPED(comparison_release) struct comparison comparison = { line, .patch = &out->patch };
	TRY(operand_take_pinned(line, NULL));
	TRY(offer_root(line, (struct root_request){ 0 }, out));
	TRY(compare(out->members.items->dataset, &comparison));
	for (size_t i = 0; i < 2; i++)
		out->patch.versions[i] = str_copy(comparison.versions[i].name);
	return NULL;
}

static struct error *patch_accept(struct cmdline *line, struct offer *offer)
{
	const struct diff_args *args = line->args;
	TRY(patch_print(line, offer, args->tool, args->stat));
	return cmdline_tell_changes(line, offer->patch.count);
}

static const struct cli_option diff_options[] = {
	FLAG(diff_args, stat, 0, "stat", "add each file's old and new size"),
	FLAG(diff_args, patch, 'p', "patch", "show how the files differ, through diff -u"),
	OPTION(text, diff_args, tool, 0, "tool", "CMD", "or through CMD OLD NEW"),
	OPTION(text, diff_args, lock, 0, "lock", "OLDFILE",
	       "compare the lock file with an older one"),
	{ 0 },
};

/* A patch needs two halves, since the tool runs on the caller's machine. */
static const struct command patch_command = {
	.name = "diff",
	.operands = "DVV",
	.options = { { diff_options }, { exit_code_options, IN_CMDLINE } },
	.offer = patch_offer,
	.accept = patch_accept,
};

static struct error *diff_check(struct cmdline *line)
{
	const struct diff_args *args = line->args;
	if (args->lock && (line->operand_count || args->patch || args->tool))
		return cmdline_refuse(line, "--lock cannot go with a DATASET, --patch or --tool");
	if (!args->lock && !line->operand_count)
		return cmdline_refuse(line, "an operand is missing: dsver diff %s",
				      line->command->usage[0]);
	/*
	 * The shell completes a directory as prod/. Whoever typed that did not mean the tag prod.
	 */
	for (size_t i = 1; i < line->operand_count; i++) {
		const char *word = line->operands[i];
		SCOPED(str_drop) char *name = path_tidy(word);
		if (strchr(word, '/') && name_time(name) == TIME_NONE && !access(word, F_OK))
			return cmdline_refuse(
				line, "'%s' cannot be a version or a tag: it is a path", word);
	}
	if (args->patch || args->tool)
		line->command = &patch_command;
	return NULL;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "List the files that differ between two versions",
	.usage = { "DATASET [OLD [NEW]]", "--lock OLDFILE" },
	.example = "dsver diff s3://lake/events prod latest --stat",
	.operands = "DVV",
	ARGS(diff_args, .stat = false),
	.options = { { diff_options }, { exit_code_options, IN_CMDLINE } },
	.run = diff_run,
	.check = diff_check,
};

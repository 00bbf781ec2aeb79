#include "core/content/diff.h"

#include <unistd.h>

#include "base/path.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "cli/text.h"
#include "core/read/open.h"

struct comparison {
	const struct cmdline *line;
	const struct dataset *dataset;
};

static void print_change(enum change change, const struct file *file, void *arg)
{
	const struct comparison *comparison = arg;
	present_change(comparison->line, change, file, "", comparison->dataset->name);
}

/* By default OLD is the version before that very NEW, even if a save comes between. */
static struct error *resolve_pair(struct cmdline *line, struct dataset *dataset,
				  struct version *old, struct version *new)
{
	TRY(resolve(dataset, &(struct selector){ line->operands[2] }, RECORD_WHOLE, new));
	if (line->operands[1])
		return resolve(dataset, &(struct selector){ line->operands[1] }, RECORD_WHOLE, old);
	struct error *err =
		resolve(dataset, &(struct selector){ "latest~1", new->name, .or_older = true },
			RECORD_WHOLE, old);
	if (error_catch(&err, ERR_NOT_FOUND))
		return error_new(ERR_NOT_FOUND, "%s has no version before %s to compare it with",
				 dataset->url, new->name);
	return err;
}

static struct error *diff_run(struct cmdline *line)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(version_release) struct version old = { 0 }, new = { 0 };
	struct content *contents[2] = { 0 };
	TRY(dataset_open(line->operands[0], &dataset));
	TRY(resolve_pair(line, dataset, &old, &new));
	struct error *err = contents_of_pair(dataset, (struct version *[]){ &old, &new }, contents);
	SCOPED(content_drop) struct content *before = contents[0], *after = contents[1];
	return err ? err : diff(before, after, print_change, &(struct comparison){ line, dataset });
}

/* The shell completes a directory as prod/, and whoever typed that did not mean the tag. */
static struct error *diff_check(struct cmdline *line)
{
	for (size_t i = 1; i < line->operand_count; i++) {
		const char *word = line->operands[i];
		SCOPED(str_drop) char *name = path_tidy(word);
		if (strchr(word, '/') && name_time(name) == TIME_NONE && !access(word, F_OK))
			return cmdline_refuse(
				line, "'%s' cannot be a version or a tag: it is a path", word);
	}
	return NULL;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "List the files that differ between two versions",
	.usage = { "DATASET [OLD [NEW]]" },
	.example = "dsver diff s3://lake/events prod latest",
	.operands = "DVV",
	.required = 1,
	.run = diff_run,
	.check = diff_check,
};

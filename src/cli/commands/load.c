#include <unistd.h>

#include "base/path.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/offer.h"
#include "cli/text.h"
#include "core/local/load.h"
#include "core/version/tag.h"
#include "store/location.h"

struct load_args {
	struct selector selector;
	struct strlist include;
	bool force;
};

static struct error *load_offer(struct cmdline *line, struct offer *out)
{
	const struct load_args *args = line->args;
	TRY(offer_version(line, &args->selector, out));
	return offer_files(out, &args->include);
}

static struct error *load_to_output(struct offer *offer)
{
	if (offer->content->tree && console.terminal)
		return error_new(ERR_USAGE, "a tree comes as tar, which is not for a terminal: "
					    "pipe it, or name a directory");
	SCOPED(sink_drop) struct sink *output = sink_to_fd(STDOUT_FILENO, "standard output");
	const char *version = record_text(offer->original, "version");
	return load_to_sink(offer->content, version ? name_time(version) : 0, output);
}

/* Scripts are spared the request that it takes to know a tag. */
static bool names_version(const struct offer *offer, const char *word)
{
	uint64_t steps;
	if (name_time(word) != TIME_NONE || (selector_counts_back(word, &steps) && steps))
		return true;
	SCOPED(str_drop) char *tagged = NULL;
	if (console.attended && offer->dataset)
		error_free(tag_read(offer->dataset, word, &tagged));
	return tagged != NULL;
}

static void warn_if_version_meant(const struct cmdline *line, const struct offer *offer)
{
	const struct load_args *args = line->args;
	const char *word = line->operands[1];
	if (word && !args->selector.version && !args->selector.as_of && names_version(offer, word))
		report_warning("%s is taken for DEST, and gets the latest version; to load that "
			       "version instead, say --version %s",
			       word, word);
}

static struct error *load_accept(struct cmdline *line, struct offer *offer)
{
	const struct load_args *args = line->args;
	if (str_equal(line->operands[1], "-"))
		return load_to_output(offer);
	/* A name that another host gives must not choose where we write. */
	SCOPED(str_drop) char *typed = path_tidy(line->operands[0]);
	const char *name = offer->dataset ? offer->dataset->name : path_base(typed);
	if (!path_is_contained(name))
		return cmdline_refuse(line, "the dataset's name is not in '%s': spell it out",
				      line->operands[0]);
	warn_if_version_meant(line, offer);
	TRY(load_to_path(offer->content,
			 &(struct destination){ line->operands[1], name, args->force, offer->store,
						offer->dataset_holds, offer->arg }));
	const char *version = record_text(offer->original, "version");
	if (line->json && offer->printed)
		console_json(json_incref(offer->printed));
	else
		console_line("%s", version ? version : "");
	SCOPED(str_drop) char *totals = text_totals(filelist_totals(offer->content->files));
	console_summary("Loaded %s to %s.", totals, line->operands[1] ? line->operands[1] : name);
	return NULL;
}

static struct error *load_check(struct cmdline *line)
{
	const char *destination = line->operands[1];
	if (destination && !*destination)
		return cmdline_refuse(line, "DEST is empty");
	if (destination && location_is_remote(destination))
		return error_hint(
			error_new(ERR_USAGE, "DEST must be a local path, not %s", destination),
			"'dsver copy' takes a version to another store");
	if (destination && str_after(destination, "file:///"))
		line->operands[1] += strlen("file://");
	return NULL;
}

static const struct cli_option load_options[] = {
	OPTION(list, load_args, include, 0, "include", "GLOB",
	       "only the files that match (repeatable)"),
	FLAG(load_args, force, 'f', "force", "replace a directory that is not empty"),
	{ 0 },
};

const struct command load_command = {
	.name = "load",
	.summary = "Fetch a version, and check it",
	.usage = { "DATASET [DEST]", "DATASET -" },
	.example = "dsver load s3://models/ranker --version prod ./ranker",
	.operands = "DP",
	.required = 1,
	ARGS(load_args, .force = false),
	.options = { GROUP(choosing_options, load_args, selector), { load_options } },
	.offer = load_offer,
	.accept = load_accept,
	.check = load_check,
};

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
	struct selection selection;
	bool force, update, checksum;
};

static struct error *load_offer(struct cmdline *line, struct offer *out)
{
	const struct load_args *args = line->args;
	TRY(offer_version(line, &args->selector, out));
	/* An update lists the files itself, since the folder's baseline may have most of the list.
	 */
	return args->update && !line->elsewhere[0] ? NULL : offer_files(out, &args->selection);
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

static struct error *update_folder(const struct cmdline *line, struct offer *offer,
				   const struct destination *to, char **summary)
{
	const struct load_args *args = line->args;
	struct update_result result = { 0 };
	TRY(update((struct update_source){ offer->dataset, &offer->chosen, offer->content,
					   args->checksum },
		   to, &result));
	*summary = text_update(to->path ? to->path : to->name, &result);
	return NULL;
}

static struct error *load_folder(struct offer *offer, const struct destination *to, char **summary)
{
	TRY(load_to_path(offer->content, to));
	SCOPED(str_drop) char *totals = text_totals(filelist_totals(offer->content->files));
	*summary = str_format("Loaded %s to %s.", totals, to->path ? to->path : to->name);
	return NULL;
}

static struct error *load_accept(struct cmdline *line, struct offer *offer)
{
	const struct load_args *args = line->args;
	if (str_equal(line->operands[1], "-"))
		return load_to_output(offer);
	SCOPED(str_drop) char *name = NULL, *dataset_id = NULL, *summary = NULL;
	TRY(offer_dataset_name(line, &name));
	TRY(offer_dataset_id(line, &dataset_id));
	warn_if_version_meant(line, offer);
	const char *version = record_text(offer->original, "version");
	struct destination to = { line->operands[1],  name,	  args->force, offer->store,
				  offer->drop_stored, offer->arg, dataset_id,  version,
				  args->selection };
	TRY(args->update ? update_folder(line, offer, &to, &summary)
			 : load_folder(offer, &to, &summary));
	if (line->json && offer->printed)
		console_json(json_incref(offer->printed));
	else
		console_line("%s", version ? version : "");
	console_summary("%s", summary);
	return NULL;
}

static struct error *load_check(struct cmdline *line)
{
	const struct load_args *args = line->args;
	if (args->update && str_equal(line->operands[1], "-"))
		return cmdline_refuse(line, "--update needs a DEST on disk, not standard output");
	if (args->checksum && !args->update)
		return cmdline_refuse(line, "--checksum goes only with --update");
	return offer_check_local(line, "DEST");
}

static const struct cli_option load_options[] = {
	OPTION(list, load_args, selection.include, 0, "include", "GLOB",
	       "only the files that match (repeatable)"),
	OPTION(list, load_args, selection.exclude, 0, "exclude", "GLOB",
	       "leave out what matches (repeatable)"),
	FLAG(load_args, update, 'u', "update", "fetch only what differs, and keep local changes"),
	FLAG(load_args, checksum, 0, "checksum", "read DEST's files, even if they look unchanged"),
	FLAG(load_args, force, 'f', "force", "replace a directory, or with -u local changes"),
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

#include <inttypes.h>
#include <unistd.h>

#include "base/path.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "cli/root.h"
#include "cli/text.h"
#include "core/local/load.h"
#include "core/local/salvage.h"
#include "core/local/status.h"
#include "core/read/open.h"
#include "core/version/privacy.h"
#include "core/version/tag.h"
#include "store/location.h"

struct load_args {
	struct selector selector;
	struct selection selection;
	const char *file;
	bool force, update, checksum, recursive, dry_run, salvage;
};

static struct error *offer_file(struct offer *offer, const char *typed)
{
	SCOPED(str_drop) char *path = selection_glob(typed);
	TRY(content_of_file(offer->dataset, &offer->chosen, path, &offer->content));
	SCOPED(str_drop) char *wal = str_format("%s-wal", path);
	const struct file *log = filelist_find(&offer->chosen.files, wal);
	if (log && log->size)
		return error_hint(error_new(ERR_FAILED,
					    "%s is not whole without its SQLite log, %s", path,
					    wal),
				  "load it into a directory with --include in the place of --file, "
				  "which takes both");
	TRY(privacy_on_leaving(offer->dataset, &offer->chosen));
	offer->content->files->items->withheld |=
		filelist_find(&offer->chosen.files, offer->chosen.tree ? path : "")->withheld;
	return NULL;
}

static struct error *offer_sound_files(const struct cmdline *line, struct offer *offer)
{
	const struct load_args *args = line->args;
	offer->lost = memory_check(json_array());
	salvage_prepare(&offer->chosen);
	struct error *err = offer_files(offer, &args->selection);
	salvage_note_pages(&offer->chosen, offer->lost);
	if (json_array_size(offer->lost) && offer->content && error_catch(&err, ERR_FAILED))
		return error_new(ERR_DAMAGED,
				 "nothing matches in what is left of the list of files of %s",
				 offer->label);
	TRY(err);
	return line->elsewhere[0] ? salvage_screen(offer->content, offer->lost) : NULL;
}

static struct error *offer_as_asked(struct cmdline *line, struct offer *out)
{
	struct load_args *args = line->args;
	/*
	 * An update chooses its files itself, by the folder's baseline. If the dataset is on this
	 * host, the update also does the listing, since the baseline may know most of the files.
	 */
	static const struct selection everything;
	const struct selection *selection = !args->update	 ? &args->selection
					    : line->elsewhere[0] ? &everything
								 : NULL;
	uint64_t steps;
	line->passes_over = !str_equal(line->operands[1], "-") &&
			    (args->selector.as_of ||
			     !selector_counts_back(args->selector.version, &steps) || steps);
	if (args->recursive) {
		TRY(offer_root(line, (struct root_request){ true, &args->selector, selection },
			       out));
		TRY(members_check_apart(&out->members));
		if (selection_is_given(&args->selection))
			args->selection.unmatched =
				unmatched_new(&args->selection.include, &args->selection.exclude,
					      out->members.count);
		return NULL;
	}
	TRY(offer_version(line, &args->selector, out));
	if (args->file)
		return offer_file(out, args->file);
	if (args->salvage)
		return offer_sound_files(line, out);
	return selection ? offer_files(out, selection) : NULL;
}

static struct error *mention_salvage(const struct cmdline *line, const struct offer *offer,
				     struct error *err)
{
	const struct load_args *args = line->args;
	bool is_tree = offer->content ? offer->content->tree : offer->chosen.tree;
	if (!error_is(err, ERR_DAMAGED) || args->salvage || !(is_tree || args->recursive))
		return err;
	return error_add_hint(err, "'dsver load --salvage' gets the sound files out");
}

static struct error *load_offer(struct cmdline *line, struct offer *out)
{
	return mention_salvage(line, out, offer_as_asked(line, out));
}

static struct error *load_to_output(struct offer *offer)
{
	if (offer->content->tree && console.terminal)
		return error_new(ERR_USAGE, "a tree comes as tar, which is not for a terminal: "
					    "pipe it, or name a directory");
	SCOPED(sink_drop) struct sink *output = sink_to_fd(STDOUT_FILENO, "standard output");
	return load_to_sink(offer->content, name_time(offer->original.version), output);
}

/* Looking up a tag costs a request, so that is done only for a terminal. */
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

/* A dry run. `to` is NULL for standard output. `dir` is printed in front of each path. */
static struct error *rehearse(const struct cmdline *line, struct offer *offer,
			      const struct destination *to, const char *dir, const char *name)
{
	const struct load_args *args = line->args;
	struct change_printer printer = { line, dir, name };
	struct update_source from = { offer->dataset, &offer->chosen,	   offer->content,
				      args->checksum, present_each_change, &printer };
	TRY(args->update ? update(from, to, &(struct update_result){ 0 })
			 : load_preview(offer->content, to, present_each_change, &printer));
	console_summary("This was a dry run: version %s was not loaded.", offer->original.version);
	return NULL;
}

static struct error *fetch_to(const struct cmdline *line, struct offer *offer,
			      const struct destination *to, char **summary)
{
	const struct load_args *args = line->args;
	const char *dest = to->path ? to->path : to->name;
	if (args->update) {
		struct update_source from = { offer->dataset, &offer->chosen, offer->content,
					      args->checksum };
		struct update_result result = { 0 };
		TRY(update(from, to, &result));
		*summary = text_update(dest, &result);
		return NULL;
	}
	TRY(load_to_path(offer->content, to));
	SCOPED(str_drop) char *totals = text_totals(filelist_totals(offer->content->files));
	*summary = str_format("Loaded %s to %s.", totals, dest);
	return NULL;
}

/* An update from a dataset on this host lists the files itself. */
static struct error *check_offered(const struct cmdline *line, const struct offer *offer)
{
	const struct load_args *args = line->args;
	return args->update && offer->dataset ? NULL : offer_check_files(offer);
}

static struct destination destination_for(const struct cmdline *line, const struct offer *offer,
					  const char *dataset_id)
{
	const struct load_args *args = line->args;
	return (struct destination){ .force = args->force,
				     offer->store,
				     offer->drop_stored,
				     offer->arg,
				     dataset_id,
				     offer->original.version,
				     args->selection,
				     .location = offer->dataset && !args->file ? offer->dataset->url
									       : NULL,
				     .newest = offer->newest,
				     offer->informant,
				     args->salvage ? offer->lost : NULL };
}

static struct error *load_member(const struct cmdline *line, const struct offered *member)
{
	const struct load_args *args = line->args;
	SCOPED(answer_release) struct answer answer = { 0 };
	struct offer *offer = &answer.offer;
	SCOPED(str_drop) char *name = NULL, *dataset_id = NULL, *summary = NULL;
	if (!*member->key)
		TRY(offer_dataset_name(line, &name));
	TRY(offer_dataset_id(line, member->key, &dataset_id));
	TRY(offered_ask(member, (struct question){ ASK_VERSION, member->version }, &answer));
	TRY(check_offered(line, offer));
	SCOPED(str_drop)
	char *path =
		path_join(line->operands[1] ? line->operands[1] : "", name ? name : member->key);
	struct destination to = destination_for(line, offer, dataset_id);
	to.name = path;
	if (args->dry_run)
		return rehearse(line, offer, &to, name ? name : member->key, "");
	struct error *err = fetch_to(line, offer, &to, &summary);
	/* An earlier run, which was cut short, may have loaded this dataset already. */
	if (!args->update && error_is(err, ERR_CONFLICT) && status_is_same(&to, offer->content))
		error_catch(&err, ERR_CONFLICT);
	if (!err)
		json_array_append_new(member->printed, offer->printed ? json_incref(offer->printed)
								      : json_string(to.version));
	return err;
}

/* A file that is loaded out of a tree has its own name and its own baseline. */
static void narrow_to_file(const char *typed, char **name, char **dataset_id)
{
	SCOPED(str_drop) char *path = selection_glob(typed);
	str_replace(name, str_copy(path_base(path)));
	str_replace(dataset_id, str_format("%s\n%s", *dataset_id, path));
}

static void name_lost(const json_t *lost)
{
	for (size_t i = 0; i < json_array_size(lost); i++) {
		const json_t *entry = json_array_get(lost, i);
		const char *first = record_text(entry, "first"),
			   *next = record_text(entry, "before");
		if (record_text(entry, "path"))
			report_warning("lost: %s", record_text(entry, "path"));
		else
			report_warning("lost, with their names: %" PRIu64 " files from %s %s%s",
				       record_number(entry, "files"), first ? first : "the start",
				       next ? "to before " : "on", next ? next : "");
	}
}

static struct error *judge_salvage(const struct offer *offer, const struct destination *to)
{
	if (!json_array_size(to->lost))
		return NULL;
	return error_hint(
		error_new(ERR_DAMAGED, "%s is damaged: %s lacks %" PRIu64 " of its files",
			  offer->label, to->path ? to->path : to->name, salvage_count(to->lost)),
		"'dsver verify --repair --from SOURCE' mends the version, and 'dsver load "
		"--update' then completes the folder, which cannot be saved until then");
}

static struct error *load_as_asked(struct cmdline *line, struct offer *offer)
{
	const struct load_args *args = line->args;
	if (args->recursive)
		return offered_each(line, offer, true, load_member);
	TRY(check_offered(line, offer));
	if (str_equal(line->operands[1], "-") && !args->dry_run)
		return load_to_output(offer);
	SCOPED(str_drop) char *name = NULL, *dataset_id = NULL, *summary = NULL;
	TRY(offer_dataset_name(line, &name));
	TRY(offer_dataset_id(line, "", &dataset_id));
	if (args->file)
		narrow_to_file(args->file, &name, &dataset_id);
	warn_if_version_meant(line, offer);
	struct destination to = destination_for(line, offer, dataset_id);
	to.path = line->operands[1];
	to.name = name;
	if (args->dry_run)
		return rehearse(line, offer, str_equal(to.path, "-") ? NULL : &to, "", name);
	struct error *err = fetch_to(line, offer, &to, &summary);
	name_lost(to.lost);
	TRY(err);
	if (to.lost && offer->printed)
		json_object_set(offer->printed, "lost", to.lost);
	if (line->json && offer->printed)
		console_json(json_incref(offer->printed));
	else
		console_line("%s", to.version);
	console_summary("%s", summary);
	return judge_salvage(offer, &to);
}

static struct error *load_accept(struct cmdline *line, struct offer *offer)
{
	return mention_salvage(line, offer, load_as_asked(line, offer));
}

static void load_conclude(struct offer *offer, const struct error *err)
{
	(void)err;
	if (offer->line)
		unmatched_drop(&((struct load_args *)offer->line->args)->selection.unmatched);
}

static struct error *load_check(struct cmdline *line)
{
	const struct load_args *args = line->args;
	if ((args->update || args->recursive) && str_equal(line->operands[1], "-"))
		return cmdline_refuse(line, "%s needs a DEST on disk, not standard output",
				      args->update ? "--update" : "-r");
	if (args->file && (args->recursive || selection_is_given(&args->selection)))
		return cmdline_refuse(line, "--file cannot go with -r, --include or --exclude");
	if (args->checksum && !args->update)
		return cmdline_refuse(line, "--checksum goes only with --update");
	/* What is there already may be the only sound copy of a file that is lost. */
	if (args->salvage && (args->update || args->force))
		return cmdline_refuse(line,
				      "--salvage replaces nothing: name a new DEST, without %s",
				      args->update ? "--update" : "--force");
	if (args->salvage &&
	    (args->recursive || args->file || args->dry_run || str_equal(line->operands[1], "-")))
		return cmdline_refuse(line,
				      "--salvage cannot go with -r, --file, --dry-run or '-'");
	return offer_check_local(line, "DEST");
}

static const struct cli_option load_options[] = {
	OPTION(list, load_args, selection.include, 0, "include", "GLOB",
	       "load only the files that match (repeatable)"),
	OPTION(list, load_args, selection.exclude, 0, "exclude", "GLOB",
	       "leave out what matches (repeatable)"),
	OPTION(text, load_args, file, 0, "file", "PATH", "load only this file of the tree"),
	FLAG(load_args, recursive, 'r', "recursive", "cover every dataset under a root"),
	FLAG(load_args, update, 'u', "update", "fetch only what differs, and keep local changes"),
	FLAG(load_args, checksum, 0, "checksum", "read DEST's files, even if they look unchanged"),
	FLAG(load_args, salvage, 0, "salvage", "load the sound files of a damaged version"),
	FLAG(load_args, dry_run, 0, "dry-run", "name the files that would change"),
	FLAG(load_args, force, 'f', "force", "replace DEST; with -u, give up local changes"),
	{ 0 },
};

const struct command load_command = {
	.name = "load",
	.summary = "Fetch a version, and check it",
	.usage = { "DATASET [DEST]", "DATASET - [--file PATH]", "-r ROOT [DEST]" },
	.example = "dsver load s3://models/ranker --version prod ./ranker",
	.operands = "DP",
	.required = 1,
	ARGS(load_args, .force = false),
	.options = { GROUP(choosing_options, load_args, selector), { load_options } },
	.common = { "version", "as-of", "update", "include", "exclude", "file", "dry-run",
		    "force" },
	.offer = load_offer,
	.accept = load_accept,
	.conclude = load_conclude,
	.check = load_check,
};

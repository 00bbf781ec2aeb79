#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/access.h"
#include "base/path.h"
#include "base/process.h"
#include "base/report.h"
#include "base/unicode.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/offer.h"
#include "cli/present.h"
#include "cli/via/via.h"
#include "core/dataset/hint.h"
#include "core/job/attempt.h"
#include "core/local/sqlite.h"
#include "core/pin/pin.h"
#include "store/location.h"

struct save_args {
	struct making making;
	const char *task, *to, *charset;
	struct strlist excludes;
	bool unpack, if_current, checksum;
	bool needs_attempt; /* the task has no winner yet, as begin_task() found */
};

/* A named pipe, as from the shell's <(...), is a stream like standard input. */
static struct error *offer_pipe(const char *path, struct offer *out)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return error_errno(errno, "cannot read %s", path);
	out->stream = source_from_fd(fd, path);
	return NULL;
}

/* The path in the tree that --to names, or "" for the top of the tree. */
static struct error *place_in_tree(const struct cmdline *line, bool is_tree, char **out)
{
	const struct save_args *args = line->args;
	char *to = *out = path_tidy(args->to ? args->to : "");
	if (!*to)
		return NULL;
	bool is_like_partition = strchr(path_base(to), '=') && !strchr(path_base(to), '.');
	if (!is_tree && str_ends_with(args->to, "/"))
		return is_like_partition
			       ? cmdline_refuse(line, "--to is the file's own path: write %s/NAME",
						to)
			       : cmdline_refuse(line,
						"--to is the file's own path: write %s, or %s/NAME",
						to, to);
	if (!is_tree && is_like_partition)
		report_warning("--to is the file's own path, so readers will not take %s for a "
			       "partition; for that, write %s/NAME",
			       to, to);
	return error_wrap(error_recast(filelist_check_path(to), ERR_FAILED, ERR_USAGE), "--to");
}

static struct error *offer_folder(const struct cmdline *line, const struct store_info *info,
				  struct offer *out)
{
	const struct save_args *args = line->args;
	SCOPED(str_drop) char *to = NULL, *dataset_id = NULL;
	SCOPED(store_drop) struct store *place = NULL;
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	bool merges = args->making.publish.merge != MERGE_NONE;
	TRY(place_in_tree(line, info->kind == STORE_DIR, &to));
	if (line->elsewhere[0] == line->elsewhere[1])
		TRY(operand_connect(line, &place));
	if (!args->task && !line->elsewhere[1])
		TRY(offer_dataset_id(line, "", &dataset_id));
	if (place && dataset_id)
		TRY(dataset_at(place, &dataset));
	if (place && args->task)
		TRY(job_open_dataset(line->operands[0], &dataset));
	struct informant informant = dataset ? informant_of(dataset) : out->informant;
	TRY(saving_begin(
		out->store, info,
		&(struct saving_request){ { *to ? to : NULL, args->task || args->to || merges },
					  &args->excludes,
					  args->checksum,
					  args->making.publish.merge == MERGE_APPEND,
					  args->making.publish.merge == MERGE_PARTITIONS,
					  place,
					  dataset_id,
					  informant,
					  args->making.publish.force,
					  dataset && !line->dataset ? dataset->url : NULL },
		&out->saving));
	out->content = out->saving.changes.folder.content;
	out->basis = out->saving.basis.version ? &out->saving.basis : NULL;
	return NULL;
}

static struct error *offer_stored(struct cmdline *line, struct offer *out)
{
	const struct save_args *args = line->args;
	struct store_info info;
	TRY(store_connect(line->operands[1], &out->store));
	struct error *err = store_find(out->store, "", &info);
	if (error_catch(&err, ERR_NOT_FOUND))
		return error_hint(error_new(ERR_FAILED, "cannot save %s: no such file or directory",
					    out->label),
				  "the dataset comes first, and then what to save in it");
	TRY(err);
	if (args->unpack && info.kind != STORE_FILE)
		return error_new(ERR_FAILED, "cannot unpack %s: it is not a file", out->label);
	out->withheld = info.withheld;
	if (args->unpack)
		return store_read(out->store, "", info.size, info.stamp.text, &out->stream);
	return offer_folder(line, &info, out);
}

static struct error *offer_input(struct offer *out)
{
	struct stat status;
	out->label = str_copy("standard input");
	out->stream = source_from_fd(STDIN_FILENO, "standard input");
	/* A file with no name is the shell's here-document, whose mode means nothing. */
	if (fstat(STDIN_FILENO, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_nlink)
		return NULL;
	out->withheld =
		store_withheld_in_group(store_withheld_by(status.st_mode, false), status.st_gid);
	if (access_acl_bars_group("/dev/stdin", status.st_mode, 04))
		out->withheld = WITHHELD_FROM_ALL;
	SCOPED(str_drop) char *path = realpath("/dev/stdin", NULL);
	return path ? sqlite_check_saved(path, (struct sqlite_company){ 0 }) : NULL;
}

static struct error *source_is_missing(const struct cmdline *line)
{
	return cmdline_refuse(
		line,
		"SOURCE is missing: a file, a directory, a URL, or - for standard "
		"input; only a folder that is pinned, or was loaded without ssh, needs no DATASET");
}

/* Turns `save DIR` into `save DATASET DIR`. */
static struct error *find_home(struct cmdline *line)
{
	SCOPED(lookup_release) struct lookup lookup = { 0 };
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	lookup_pin(line->operands[0], &lookup);
	struct error *err = lookup_home(&lookup, &dataset);
	if (error_catch(&err, ERR_NOT_FOUND))
		return source_is_missing(line);
	TRY(err);
	console_summary("Saving to %s, %s %s.", dataset->url,
			lookup.pin ? "as named by" : "the source of",
			lookup.pin ? lookup.lock.path : line->operands[0]);
	line->operands[line->operand_count++] = line->operands[0];
	operand_replace(line, TAKE(dataset));
	return NULL;
}

static struct error *save_offer(struct cmdline *line, struct offer *out)
{
	if (!line->exec && line->operand_count == 1)
		TRY(find_home(line));
	const char *source = line->operands[1];
	struct stat status;
	out->line = line;

	if (line->exec) {
		out->label = str_format("the output of %s", line->program.items[0]);
		out->stream = process_source(line->program.items);
		return NULL;
	}
	if (str_equal(source, "-"))
		return offer_input(out);
	out->label = str_copy(source);
	bool is_pipe = stat(source, &status) == 0 && S_ISFIFO(status.st_mode);
	return is_pipe ? offer_pipe(source, out) : offer_stored(line, out);
}

static struct stream_origin take_stream(struct offer *offer)
{
	return (struct stream_origin){ TAKE(offer->stream), offer->label, offer->withheld };
}

static struct error *shape_stream(const struct cmdline *line, struct offer *offer)
{
	const struct save_args *args = line->args;
	if (!offer->stream)
		return NULL;
	if (args->if_current)
		return cmdline_refuse(
			line, "--if-current needs a file or a directory, not a stream or --unpack");
	if (args->excludes.count && !args->unpack)
		return cmdline_refuse(
			line, "--exclude needs a file, a directory or --unpack, not a stream");
	SCOPED(str_drop) char *to = NULL;
	TRY(place_in_tree(line, args->unpack, &to));
	if (args->unpack) {
		bool on_disk = offer->store && store_traits(offer->store)->local;
		struct unpack_options options = { on_disk ? store_url(offer->store) : NULL,
						  args->charset };
		TRY(content_of_tar(take_stream(offer), options, to, &offer->content));
		content_of_tar_exclude(offer->content, &args->excludes);
		return NULL;
	}
	if (!*to && args->task && path_is_contained(args->task))
		str_replace(&to, str_copy(args->task));
	if (!*to && (args->task || args->to || args->making.publish.merge != MERGE_NONE))
		return cmdline_refuse(line,
				      "a stream has no name: --to must give it a path in the tree");
	offer->content =
		content_of_stream(take_stream(offer), to, args->making.publish.allow_empty);
	return NULL;
}

static struct error *begin_task(struct cmdline *line)
{
	struct save_args *args = line->args;
	SCOPED(job_drop) struct job *job = NULL;
	TRY(job_open(line->operands[0], &job));
	return task_begin(job, args->task, &args->needs_attempt);
}

static struct error *save_task(struct cmdline *line, struct offer *offer)
{
	const struct save_args *args = line->args;
	SCOPED(job_drop) struct job *job = NULL;
	bool won = false;
	TRY(job_open(line->operands[0], &job));
	if (args->needs_attempt) {
		TRY(shape_stream(line, offer));
		TRY(task_attempt(job, args->task, offer->content, &won));
	} else if (offer->stream && !line->exec && !args->unpack) {
		/* Drain the pipe, or the program that feeds it would fail the user's pipeline. */
		TRY(source_pump(offer->stream, NULL));
	}
	const char *result = won ? "won" : "lost";
	if (line->json)
		console_json(json_pack("{ss ss}", "task", args->task, "result", result));
	else
		console_line("%s", result);
	return NULL;
}

/* The directory that --to names or, if SOURCE is one file, the directory that the file goes in. */
static char *placed_in(const struct save_args *args, const struct content *content)
{
	SCOPED(str_drop) char *to = args->to ? path_tidy(args->to) : NULL;
	if (!to || args->unpack)
		return TAKE(to);
	const struct file *file = content->listed ? filelist_find(content->files, to) : NULL;
	return !content->listed || (file && !file->is_dir) ? path_dir(to) : TAKE(to);
}

/* Finds a pin only if the folder that is being saved is pinned to the dataset that it goes to. */
static void find_own_pin(const struct offer *offer, struct lookup *out, struct dataset **dataset)
{
	const struct cmdline *line = offer->line;
	const char *folder = offer->saving.folder;
	SCOPED(str_drop) char *typed = folder ? realpath(line->operands[1], NULL) : NULL;
	if (!folder || (line->host && !location_is_remote(line->operands[0])))
		return;
	lookup_pin(str_equal(typed, folder) ? line->operands[1] : folder, out);
	if (out->pin)
		error_free(operand_open(line, dataset));
	if (!*dataset || !places_has_dataset(&out->lock, out->pin, (*dataset)->store))
		out->pin = NULL;
}

/*
 * A pinned folder gets a newer version through its pin, so the hint names pin and pull. A pin that
 * does not follow the latest version also needs --version latest.
 */
static void advise_on_pin(const struct offer *offer, struct error *err)
{
	SCOPED(lookup_release) struct lookup lookup = { 0 };
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	find_own_pin(offer, &lookup, &dataset);
	if (!lookup.pin)
		return;
	SCOPED(lockfile_release) struct lockfile nearest = { 0 };
	error_free(lockfile_locate(NULL, &nearest));
	const char *typed = offer->line->operands[1];
	bool is_nearest = str_equal(nearest.path, lookup.lock.path);
	SCOPED(str_drop) char *dest = path_join(lookup.lock.dir, lookup.pin->dest);
	SCOPED(str_drop)
	char *folder =
		str_shell_word(is_nearest && str_equal(typed, lookup.pin->dest) ? typed : dest);
	SCOPED(str_drop) char *lock_word = str_shell_word(lookup.lock.path);
	SCOPED(str_drop)
	char *options = str_format(
		"%s%s%s", is_nearest ? "" : " --lock ", is_nearest ? "" : lock_word,
		route_choose_host(NULL, str_env("DSVER_VIA")) ? " --via " THIS_MACHINE : "");
	str_replace(&err->hint,
		    str_format("'dsver pin --update %s%s%s' and 'dsver pull%s' bring in the newer "
			       "version and keep your changes; --force saves all the same",
			       folder, pin_follows_latest(lookup.pin) ? "" : " --version latest",
			       options, options));
}

static struct error *move_pin(const struct offer *offer, const char *version)
{
	SCOPED(lookup_release) struct lookup lookup = { 0 };
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	find_own_pin(offer, &lookup, &dataset);
	if (lookup.trouble)
		report_warning("no pin was moved to the new version: %s", lookup.trouble->message);
	if (!lookup.pin)
		return NULL;
	struct error *err = pin_follow_save(lookup.lock.path, lookup.pin->dest, dataset, version);
	if (!err && !str_equal(lookup.pin->version, version))
		console_summary("Its pin in %s has moved to that version.",
				path_base(lookup.lock.path));
	return error_hint(error_wrap(err, "version %s is saved, but the pin of %s has not moved",
				     version, lookup.pin->dest),
			  "once that is put right, save again with --if-changed; a pull before "
			  "then goes back to the pinned version");
}

/* The partitions that hold only the new files after an overwrite, whether replaced or added. */
static void list_written(const struct partition_plan *plan, struct strlist *out)
{
	for (size_t i = 0; i < plan->replaced.count; i++)
		strlist_add(out, plan->replaced.items[i]);
	for (size_t i = 0; i < plan->added.count; i++)
		strlist_add(out, plan->added.items[i]);
	strlist_sort(out);
}

static struct error *save_accept(struct cmdline *line, struct offer *offer)
{
	const struct save_args *args = line->args;
	if (args->task)
		return save_task(line, offer);
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	TRY(operand_open(line, &dataset));
	TRY(shape_stream(line, offer));
	struct publish_options options = args->making.publish;
	SCOPED(str_drop) char *dir = placed_in(args, offer->content);
	options.rechecks = args->checksum;
	options.basis = offer->basis;
	options.placed_in = dir;
	if (args->if_current)
		options.if_latest = offer->basis ? offer->basis->version : "none";
	struct error *err = publish(dataset, offer->content, &options, &result);
	bool is_behind = args->if_current && error_is(err, ERR_CONFLICT) && !err->hint;
	SCOPED(str_drop) char *url = hint_operand(dataset->url);
	if (is_behind)
		err = error_hint(err,
				 "%s'dsver load --update %s SOURCE' brings it up to date and keeps "
				 "your changes, as 'dsver pull' does once its pin has moved",
				 offer->basis ? ""
					      : "nothing is remembered of where SOURCE came from; ",
				 url);
	if (err && (is_behind || result.is_stale))
		advise_on_pin(offer, err);
	err = present_result(line, &options, dataset, &result, err);
	if (result.version.name && !options.dry_run) {
		offer->receipt =
			(struct receipt){ str_copy(result.version.name),
					  str_copy(record_text(result.version.manifest, "parent")),
					  result.is_latest };
		if (options.merge == MERGE_PARTITIONS)
			list_written(&result.plan, &offer->receipt.replaced);
	}
	version_move(&result.version, &offer->chosen);
	/* A baseline needs the placings only to stand in for the version's pages. */
	if (offer->chosen.pages.count) {
		offer->saving.placings = result.placings;
		result.placings = (struct placings){ 0 };
	}
	return err;
}

/* After a save through ssh, file the baseline under the pin's address, where a pull looks. */
static void address_as_pinned(struct offer *offer)
{
	SCOPED(lookup_release) struct lookup lookup = { 0 };
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	find_own_pin(offer, &lookup, &dataset);
	if (!lookup.pin)
		return;
	str_replace(&offer->saving.dataset_id, store_canonical_url(dataset->store));
	offer->saving.baseline.borrowed = false;
}

static void save_conclude(struct offer *offer, const struct error *err)
{
	const struct receipt *receipt = &offer->receipt;
	if (receipt->version && offer->line->host)
		address_as_pinned(offer);
	saving_end(&offer->saving,
		   (struct saved){ receipt->version, receipt->parent, receipt->is_latest,
				   &receipt->replaced, &offer->chosen },
		   err);
	if (receipt->version)
		offer->late_failure = move_pin(offer, receipt->version);
}

static bool shapes_a_version(const struct publish_options *making)
{
	return making->message || making->meta || making->tags.count || making->version ||
	       making->if_latest || making->merge != MERGE_NONE || making->if_changed ||
	       making->dry_run || making->max_shrink.given || making->inputs || making->layout ||
	       making->rewrite || making->force || making->delta_lake;
}

static struct error *save_check(struct cmdline *line)
{
	struct save_args *args = line->args;
	TRY(making_complete(&args->making, line));
	if (args->if_current && (args->making.publish.if_latest || args->making.publish.version))
		return cmdline_refuse(line, "--if-current cannot go with --if-latest or --version");
	if (line->exec && line->operand_count > 1)
		return cmdline_refuse(
			line, "--exec takes the place of SOURCE, and its command goes after --");
	bool needs_dataset = args->task || args->unpack ||
			     route_choose_host(line->via, str_env("DSVER_VIA")) ||
			     location_kind_of(line->operands[0]) != LOCATION_PATH;
	if (!line->exec && line->operand_count < 2 && needs_dataset)
		return source_is_missing(line);
	if (job_is_location(line->operands[0]) != (args->task != NULL))
		return cmdline_refuse(
			line, args->task ? "--task needs a JOB from 'dsver begin', not a dataset"
					 : "saving to a job needs --task");
	if (args->task && (args->if_current || shapes_a_version(&args->making.publish)))
		return cmdline_refuse(
			line,
			"a task only stages files: options about the version go to 'dsver commit'");
	if (args->charset && !args->unpack)
		return cmdline_refuse(line, "--unpack-charset goes only with --unpack");
	line->announce = args->task ? begin_task : NULL;
	SCOPED(str_drop) char *to = NULL;
	return place_in_tree(line, true, &to);
}

static struct error *take_charset(void *slot, const char *text)
{
	SCOPED(str_drop) char *nothing = NULL;
	TRY(take_text(slot, text));
	return unicode_from(text, "", &nothing);
}

static const struct cli_option exec_options[] = {
	FLAG(cmdline, exec, 0, "exec", "save the output of CMD, if it succeeds"),
	{ 0 },
};

static const struct cli_option save_options[] = {
	OPTION(list, save_args, excludes, 0, "exclude", "GLOB",
	       "leave out what matches (repeatable)"),
	FLAG(save_args, checksum, 0, "checksum", "read all files, even if they look unchanged"),
	FLAG(save_args, if_current, 0, "if-current", "fail unless SOURCE came from the latest"),
	FLAG(save_args, making.publish.force, 'f', "force",
	     "save even if that undoes others' changes"),
	FLAG(save_args, unpack, 0, "unpack", "save the tree that a tar or zip file holds"),
	OPTION(charset, save_args, charset, 0, "unpack-charset", "NAME",
	       "the code page of the names in that file"),
	OPTION(text, save_args, task, 0, "task", "T", "make an attempt at this task of JOB"),
	OPTION(text, save_args, to, 0, "to", "PATH", "put SOURCE at PATH in the version"),
	{ 0 },
};

const struct command save_command = {
	.name = "save",
	.summary = "Make a new version from a file, a directory or a stream",
	.usage = { "DATASET SOURCE", "DIR", "DATASET --exec -- CMD...",
		   "JOB SOURCE --task T [--to PATH]" },
	.example = "dsver save s3://backups/app.sql --exec -- pg_dump app",
	.operands = "DS",
	.required = 1,
	ARGS(save_args, .making = MAKING_DEFAULTS),
	.options = { { exec_options, IN_CMDLINE },
		     { save_options },
		     GROUP(describing_options, save_args, making),
		     { inputs_options, IN_CMDLINE },
		     GROUP(condition_options, save_args, making),
		     GROUP(making_options, save_args, making),
		     GROUP(layout_options, save_args, making) },
	.common = { "message", "tag", "exec", "exclude", "if-changed", "layout", "append",
		    "overwrite-partitions", "to", "dry-run" },
	.offer = save_offer,
	.accept = save_accept,
	.from = 1,
	.conclude = save_conclude,
	.check = save_check,
};

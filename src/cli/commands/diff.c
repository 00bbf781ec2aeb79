#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "base/process.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "cli/progress.h"
#include "cli/root.h"
#include "cli/text.h"
#include "core/dataset/keyring.h"
#include "core/local/load.h"
#include "core/pin/pull.h"
#include "core/read/open.h"

#define MAX_PATCH_IN_JSON (64 * MIB)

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

/* SIZE_UNKNOWN if the side has no such file. `side` is NULL for a pin that was added or dropped. */
static uint64_t size_in(const struct content *side, const char *path)
{
	const struct file *file = side ? filelist_find(side->files, path) : NULL;
	return file && !file->is_dir ? file->size : SIZE_UNKNOWN;
}

static void note_change(enum change change, const struct file *file, void *arg)
{
	struct comparison *comparison = arg;
	const struct diff_args *args = comparison->line->args;
	uint64_t sizes[2];
	for (size_t i = 0; i < 2; i++) {
		sizes[i] = size_in(comparison->contents[i], file->path);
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

/* The old and the new pin of one DEST. A side that has no such pin is empty. */
struct sides {
	const struct cmdline *line;
	const char *dest;
	struct pinned_files files[2];
};

static void sides_release(struct sides *sides)
{
	pinned_files_release(&sides->files[0]);
	pinned_files_release(&sides->files[1]);
}

static void print_change(enum change change, const struct file *file, void *arg)
{
	const struct sides *sides = arg;
	const struct diff_args *args = sides->line->args;
	uint64_t sizes[] = { size_in(sides->files[0].content, file->path),
			     size_in(sides->files[1].content, file->path) };
	present_change(sides->line,
		       (struct shown_change){ change, file->path, file->is_dir, sides->dest, "",
					      args->stat ? sizes : NULL },
		       NULL);
}

static void add_patterns(struct buffer *text, const char *option, const struct strlist *patterns)
{
	for (size_t i = 0; i < patterns->count; i++)
		buffer_format(text, " %s %s", option, patterns->items[i]);
}

static void print_pin(char sign, const struct pin *pin)
{
	if (!pin)
		return;
	SCOPED(buffer_release) struct buffer source = { 0 };
	buffer_format(&source, "%s", pin->dataset);
	add_patterns(&source, "--include", &pin->selection.include);
	add_patterns(&source, "--exclude", &pin->selection.exclude);
	SCOPED(str_drop)
	char *dest = text_escape(pin->dest), *version = text_escape(pin->version),
	     *rest = text_escape(source.data);
	console_print("%c\t%s\t%s\t%s\n", sign, dest, version, rest);
}

static struct error *print_pair(struct sides *sides, const struct lockfile *lock,
				const struct pin *old, const struct pin *new)
{
	if (sides->line->json) {
		console_json(json_pack("{ss ss so? so?}", "pin",
				       old && new ? "moved"
				       : new	  ? "added"
						  : "dropped",
				       "dest", sides->dest, "old", old ? pin_to_json(old) : NULL,
				       "new", new ? pin_to_json(new) : NULL));
	} else {
		print_pin('-', old);
		print_pin('+', new);
	}
	if (old)
		TRY(pinned_files_open(lock, old, &sides->files[0]));
	if (new)
		TRY(pinned_files_open(lock, new, &sides->files[1]));
	struct content *before = sides->files[0].content, *after = sides->files[1].content;
	if (before && after)
		return diff(before, after, print_change, sides);
	if (before)
		diff_with_nothing(before->files, CHANGE_REMOVED, print_change, sides);
	if (after)
		diff_with_nothing(after->files, CHANGE_ADDED, print_change, sides);
	return NULL;
}

/* Compares the nearest lock file with the one at `old_path`, which may be a pipe. */
static struct error *compare_locks(const struct cmdline *line, const char *old_path)
{
	SCOPED(lockfile_release) struct lockfile lock = { 0 }, before = { 0 };
	SCOPED(strlist_release) struct strlist dests = { 0 };
	struct error *err = NULL;
	size_t changes = 0;
	TRY(lockfile_open(NULL, &lock));
	if (!str_equal(old_path, "/dev/null"))
		TRY(lockfile_open(old_path, &before));
	for (size_t i = 0; i < lock.count; i++)
		strlist_add(&dests, lock.items[i].dest);
	for (size_t i = 0; i < before.count; i++)
		if (!lockfile_find(&lock, before.items[i].dest))
			strlist_add(&dests, before.items[i].dest);
	strlist_sort(&dests);

	for (size_t i = 0; i < dests.count && !error_is(err, ERR_INTERRUPTED); i++) {
		SCOPED(sides_release) struct sides sides = { line, dests.items[i] };
		const struct pin *then = lockfile_find(&before, sides.dest),
				 *now = lockfile_find(&lock, sides.dest);
		if (then && now && pin_names_same(then, now))
			continue;
		changes++;
		/* Both sides' paths are relative to the present lock file, not to the old copy. */
		struct error *failure = print_pair(&sides, &lock, then, now);
		if (failure && err)
			report_warning("%s", failure->message);
		err = error_first(err, failure);
	}
	return err ? err : cmdline_tell_changes(line, changes);
}

static struct error *diff_run(struct cmdline *line)
{
	const struct diff_args *args = line->args;
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(comparison_release) struct comparison comparison = { line };
	if (args->lock)
		return compare_locks(line, args->lock);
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
	out->patch.is_encrypted = dataset_is_encrypted(out->members.items->dataset);
	return NULL;
}

/* The directories, in the scratch space, of the files of each side. */
static const char *const side_dirs[] = { "old", "new" };

struct patcher {
	const struct cmdline *line;
	struct offer *offer;
	struct strlist tool; /* empty for diff -u */
	char *name;	     /* the dataset's */
	struct store *scratch;
};

static void patcher_release(struct patcher *patcher)
{
	INTERRUPT_HOLD_OFF();
	if (patcher->scratch)
		error_free(store_remove_tree(patcher->scratch, ""));
	store_drop(&patcher->scratch);
	strlist_release(&patcher->tool);
	free(patcher->name);
}

static bool has_bytes_on(const struct patch_file *file, size_t side)
{
	return file->sizes[side] != SIZE_UNKNOWN && file->change != CHANGE_MODE;
}

static struct error *fetch_side(const struct patcher *patcher, size_t side)
{
	const struct patch *patch = &patcher->offer->patch;
	SCOPED(answer_release) struct answer answer = { 0 };
	SCOPED(strlist_release) struct strlist paths = { 0 };
	for (size_t i = 0; i < patch->count; i++)
		if (has_bytes_on(&patch->items[i], side))
			strlist_add(&paths, patch->items[i].path);
	if (!paths.count)
		return NULL;
	strlist_sort(&paths);
	TRY(patcher->offer->ask(patcher->offer,
				&(struct question){ ASK_PATHS, patch->versions[side], &paths },
				&answer));
	TRY(offer_check_files(&answer.offer));
	SCOPED(str_drop)
	char *key = path_join(side_dirs[side], answer.offer.content->tree ? "" : patcher->name);
	SCOPED(store_drop) struct store *place = store_child(patcher->scratch, key);
	TRY(store_make_dir(patcher->scratch, side_dirs[side], false));
	return load_to_store(answer.offer.content, place);
}

/* A side that lacks the file gets an empty file of that name, since a tool may go by the suffix. */
static struct error *compose(const struct patcher *patcher, const struct patch_file *file,
			     struct strlist *argv)
{
	const char *path = *file->path ? file->path : patcher->name;
	for (size_t i = 0; i < patcher->tool.count; i++)
		strlist_add(argv, patcher->tool.items[i]);
	if (!patcher->tool.count) {
		strlist_add(argv, "diff");
		strlist_add(argv, "-u");
		for (size_t side = 0; side < 2; side++)
			strlist_take(argv, has_bytes_on(file, side)
						   ? str_format("--label=%c/%s", "ab"[side], path)
						   : str_copy("--label=/dev/null"));
	}
	for (size_t side = 0; side < 2; side++) {
		SCOPED(str_drop)
		char *key = has_bytes_on(file, side) ? path_join(side_dirs[side], path)
						     : path_join("none", path_base(path));
		if (!has_bytes_on(file, side))
			TRY(store_touch(patcher->scratch, key));
		strlist_take(argv, store_key_url(patcher->scratch, key));
	}
	strlist_terminate(argv);
	return NULL;
}

/* Like diff, a tool may exit with 1 to say that the files differ. */
static struct error *run_tool(char *const argv[], int output)
{
	pid_t child;
	TRY(process_start(argv, (struct process_streams){ -1, output, -1 }, &child));
	int status = process_wait(child);
	TRY(interrupt_check());
	return status > 1 ? error_new(ERR_FAILED, "%s exited with status %d", argv[0], status)
			  : NULL;
}

static struct error *capture_tool(const struct patcher *patcher, char *const argv[], json_t *into)
{
	SCOPED(str_drop) char *path = store_key_url(patcher->scratch, "output");
	SCOPED(fd_drop) int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	SCOPED(buffer_release) struct buffer text = { 0 };
	if (fd < 0)
		return error_errno(errno, "cannot create %s", path);
	TRY(run_tool(argv, fd));
	lseek(fd, 0, SEEK_SET);
	SCOPED(source_drop) struct source *output = source_from_fd(fd, "a patch");
	TRY(source_collect(output, MAX_PATCH_IN_JSON, &text));
	json_t *patch = json_stringn(buffer_text(&text), text.size);
	json_object_set_new(into, "patch", patch ? patch : json_null());
	return NULL;
}

static struct error *print_one(const struct patcher *patcher, const struct patch_file *file)
{
	const struct diff_args *args = patcher->line->args;
	SCOPED(strlist_release) struct strlist argv = { 0 };
	json_auto_t *more = json_pack("{sn}", "patch");
	if (has_bytes_on(file, 0) || has_bytes_on(file, 1))
		TRY(compose(patcher, file, &argv));
	if (argv.count && patcher->line->json)
		TRY(capture_tool(patcher, argv.items, more));
	present_change(patcher->line,
		       (struct shown_change){ file->change, file->path, file->is_dir, "",
					      patcher->name, args->stat ? file->sizes : NULL },
		       more);
	TRY(console_flush());
	return argv.count && !patcher->line->json ? run_tool(argv.items, -1) : NULL;
}

/* Another program has to read the files, so those of an encrypted dataset are kept off the disk. */
static struct error *make_scratch(struct patcher *patcher)
{
	bool is_encrypted = patcher->offer->patch.is_encrypted;
	SCOPED(str_drop)
	char *dir = path_join(is_encrypted ? "/dev/shm" : file_scratch_dir(), "dsver-diff-XXXXXX");
	if (mkdtemp(dir))
		return store_connect(dir, &patcher->scratch);
	struct error *err = error_recast(error_errno(errno, "cannot create %s", dir), ERR_NOT_FOUND,
					 ERR_FAILED);
	return is_encrypted ? error_hint(err, "encrypted files are compared only in memory; load "
					      "both versions instead")
			    : err;
}

static struct error *patch_accept(struct cmdline *line, struct offer *offer)
{
	const struct diff_args *args = line->args;
	SCOPED(patcher_release) struct patcher patcher = { line, offer };
	if (args->tool)
		TRY(error_wrap(error_recast(process_split(args->tool, &patcher.tool), ERR_FAILED,
					    ERR_USAGE),
			       "--tool"));
	TRY(offer_dataset_name(line, &patcher.name));
	TRY(make_scratch(&patcher));
	for (size_t side = 0; side < 2; side++)
		TRY(fetch_side(&patcher, side));
	progress_stop();
	for (size_t i = 0; i < offer->patch.count; i++)
		TRY(print_one(&patcher, &offer->patch.items[i]));
	return cmdline_tell_changes(line, offer->patch.count);
}

static const struct cli_option diff_options[] = {
	FLAG(diff_args, stat, 0, "stat", "add each file's old and new size"),
	FLAG(diff_args, patch, 'p', "patch", "show how the files differ, through diff -u"),
	OPTION(text, diff_args, tool, 0, "tool", "CMD", "show how they differ through CMD OLD NEW"),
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
	/* The shell completes a directory as prod/, which therefore does not mean the tag prod. */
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

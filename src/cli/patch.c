#include "cli/patch.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "base/process.h"
#include "cli/console.h"
#include "cli/progress.h"
#include "core/local/load.h"

#define MAX_PATCH_IN_JSON (64 * MIB)

static const char *const sides[] = { "old", "new" };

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
	char *key = path_join(sides[side], answer.offer.content->tree ? "" : patcher->name);
	SCOPED(store_drop) struct store *place = store_child(patcher->scratch, key);
	TRY(store_make_dir(patcher->scratch, sides[side], false));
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
		char *key = has_bytes_on(file, side) ? path_join(sides[side], path)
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

static struct error *print_one(const struct patcher *patcher, const struct patch_file *file,
			       bool with_sizes)
{
	SCOPED(strlist_release) struct strlist argv = { 0 };
	json_auto_t *more = json_pack("{sn}", "patch");
	if (has_bytes_on(file, 0) || has_bytes_on(file, 1))
		TRY(compose(patcher, file, &argv));
	if (argv.count && patcher->line->json)
		TRY(capture_tool(patcher, argv.items, more));
	present_change(patcher->line,
		       (struct shown_change){ file->change, file->path, file->is_dir, "",
					      patcher->name, with_sizes ? file->sizes : NULL },
		       more);
	TRY(console_flush());
	return argv.count && !patcher->line->json ? run_tool(argv.items, -1) : NULL;
}

struct error *patch_print(const struct cmdline *line, struct offer *offer, const char *tool,
			  bool with_sizes)
{
	SCOPED(patcher_release) struct patcher patcher = { line, offer };
	if (tool)
		TRY(error_wrap(
			error_recast(process_split(tool, &patcher.tool), ERR_FAILED, ERR_USAGE),
			"--tool"));
	TRY(offer_dataset_name(line, &patcher.name));
	SCOPED(str_drop) char *dir = path_join(file_scratch_dir(), "dsver-diff-XXXXXX");
	if (!mkdtemp(dir))
		return error_recast(error_errno(errno, "cannot create %s", dir), ERR_NOT_FOUND,
				    ERR_FAILED);
	TRY(store_connect(dir, &patcher.scratch));
	for (size_t side = 0; side < 2; side++)
		TRY(fetch_side(&patcher, side));
	progress_stop();
	for (size_t i = 0; i < offer->patch.count; i++)
		TRY(print_one(&patcher, &offer->patch.items[i], with_sizes));
	return NULL;
}

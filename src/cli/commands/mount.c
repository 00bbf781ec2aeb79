#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/path.h"
#include "base/process.h"
#include "base/rate.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/fuse.h"
#include "cli/root.h"

struct mount_args {
	struct selector selector;
	bool all, recursive;
	struct reading_options reading;
};

static struct error *explain_unusable(const char *dir, int number)
{
	SCOPED(str_drop) char *word = str_shell_word(dir);
	if (number == ENOTCONN)
		return error_hint(error_new(ERR_CONFLICT,
					    "%s is still mounted, by a program that has died", dir),
				  "'fusermount3 -uz %s' frees it", word);
	struct error *err = error_errno(number, "cannot mount at %s", dir);
	return number == ENOENT ? error_hint(err, "make it first: mkdir -p %s", word) : err;
}

DEFINE_DROP(dir_drop, DIR, closedir)

/* A mount would hide what is there. */
static struct error *check_empty(const char *dir)
{
	SCOPED(dir_drop) DIR *listing = opendir(dir);
	if (!listing)
		return explain_unusable(dir, errno);
	errno = 0;
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (!str_equal(entry->d_name, ".") && !str_equal(entry->d_name, ".."))
			return error_hint(
				error_new(ERR_CONFLICT, "cannot mount at %s: it is not empty", dir),
				"name an empty directory, at which nothing is mounted");
	return errno ? explain_unusable(dir, errno) : NULL;
}

/* dsver would take the mount for a part of the dataset, and read it in order to serve it. */
static struct error *check_outside(const char *dir, const struct members *members)
{
	SCOPED(store_drop) struct store *place = NULL;
	TRY(store_connect(dir, &place));
	SCOPED(str_drop) char *around = discover_around(place, false);
	for (size_t i = 0; !around && i < members->count; i++) {
		SCOPED(store_drop)
		struct store *dataset = store_resolved(members->items[i].dataset->store);
		if (store_contains(dataset, place))
			around = str_copy(members->items[i].dataset->url);
	}
	return around ? error_new(ERR_CONFLICT, "cannot mount at %s: it lies in the dataset %s",
				  dir, around)
		      : NULL;
}

static struct error *check_cache_apart(const char *cache, const char *dir)
{
	SCOPED(str_drop) char *absolute = NULL;
	if (!cache)
		return NULL;
	TRY(path_absolute(cache, &absolute));
	SCOPED(str_drop) char *real = path_real(absolute);
	if (!path_below(real, dir))
		return NULL;
	return error_hint(error_new(ERR_USAGE, "a mount at %s would hide the cache %s", dir, cache),
			  "give --cache a directory elsewhere");
}

static char *label_of(const struct members *members)
{
	return members->root ? str_copy(members->root)
			     : store_canonical_url(members->items->dataset->store);
}

/* A signal is for the program, which may still need the mount while it cleans up. */
static struct error *run_program(struct cmdline *line, const char *dir)
{
	pid_t child;
	/* A working directory that has been mounted over would stay the empty one. */
	SCOPED(str_drop) char *here = getcwd(NULL, 0);
	if (str_equal(here, dir) && chdir(dir) != 0)
		return error_errno(errno, "cannot enter %s", dir);
	TRY(interrupt_check());
	TRY(process_start(line->program.items, (struct process_streams){ -1, -1, -1 }, &child));
	line->status = process_wait_undisturbed(child);
	return NULL;
}

static struct error *serve(struct cmdline *line, struct mount *mount, const char *dir,
			   const char *label)
{
	SCOPED(attachment_drop) struct attachment *attachment = NULL;
	TRY(attachment_start(mount, dir, label, &attachment));
	if (line->program.count) {
		TRY(run_program(line, dir));
	} else {
		console_summary("Mounted %s at %s. Ctrl-C unmounts it.", label, dir);
		attachment_wait(attachment);
	}
	line->has_status = true;
	return NULL;
}

static struct error *mount_run(struct cmdline *line)
{
	struct mount_args *args = line->args;
	SCOPED(members_release) struct members members = { 0 };
	SCOPED(reading_drop) struct reading *reading = NULL;
	SCOPED(mount_drop) struct mount *mount = NULL;
	SCOPED(str_drop) char *absolute = NULL;
	TRY(attachment_check());
	TRY(check_empty(line->operands[1]));
	TRY(path_absolute(line->operands[1], &absolute));
	SCOPED(str_drop) char *dir = path_real(absolute);
	TRY(check_cache_apart(args->reading.cache_dir, dir));
	TRY(reading_new(args->reading, &reading));
	if (!args->recursive)
		TRY(operand_take_pinned(line, args->all ? NULL : &args->selector));
	TRY(root_open(line, args->recursive, &members));
	TRY(check_outside(dir, &members));
	SCOPED(str_drop) char *label = label_of(&members);
	TRY(mount_new(&members, args->all ? NULL : &args->selector, reading, &mount));
	return serve(line, mount, dir, label);
}

static struct error *mount_check(struct cmdline *line)
{
	const struct mount_args *args = line->args;
	if (args->all && selector_is_given(&args->selector))
		return cmdline_refuse(line, "--all shows every version, so none can be chosen");
	if (args->reading.cache_size && !args->reading.cache_dir)
		return cmdline_refuse(line, "--cache-size needs --cache DIR");
	return offer_check_local(line, "DIR");
}

static struct error *take_size(void *size, const char *text)
{
	if (!strchr(text, '/') && rate_parse(text, size) && *(uint64_t *)size >= MIB)
		return NULL;
	return error_new(ERR_USAGE, "'%s' is not a size of 1M or more, such as 500M or 20G", text);
}

/* A URL would otherwise become a local directory of that name. */
static struct error *take_local_dir(void *slot, const char *text)
{
	return strstr(text, "://") ? error_new(ERR_USAGE, "it takes a directory on this machine")
				   : take_text(slot, text);
}

static const struct cli_option mount_options[] = {
	FLAG(mount_args, all, 0, "all", "show every version, and the tags"),
	FLAG(mount_args, recursive, 'r', "recursive", "cover every dataset under a root"),
	OPTION(local_dir, mount_args, reading.cache_dir, 0, "cache", "DIR",
	       "keep what is fetched in DIR, for later reads"),
	OPTION(size, mount_args, reading.cache_size, 0, "cache-size", "SIZE",
	       "let the cache take up to SIZE (default 10G)"),
	{ 0 },
};

const struct command mount_command = {
	.name = "mount",
	.summary = "Read a version where it lies, as a directory",
	.usage = { "DATASET DIR [-- CMD...]", "-r ROOT DIR [-- CMD...]" },
	.example = "dsver mount s3://lake/images --version prod ./images -- python train.py",
	.operands = "DP",
	.required = 2,
	ARGS(mount_args, .all = false),
	.options = { GROUP(choosing_options, mount_args, selector), { mount_options } },
	.common = { "version", "as-of", "cache", "all" },
	.may_take_program = true,
	.reads_here = true,
	.run = mount_run,
	.check = mount_check,
};

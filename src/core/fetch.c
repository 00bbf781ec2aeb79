#include "core/fetch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/path.h"
#include "base/portable.h"
#include "core/discover.h"
#include "core/fill.h"
#include "core/job.h"
#include "core/pour.h"

static struct error *read_into(struct content *content, struct file *file, void *sink)
{
	return content_read(content, file, sink);
}

struct error *fetch_to_sink(struct content *content, int64_t modified, struct sink *to)
{
	content_announce(content, "loading");
	if (!content->tree)
		return content_each(content, 1, read_into, to);
	SCOPED(packer_drop) struct packer *packer = NULL;
	TRY(packer_open(to, false, &packer));
	TRY(pour_into_tar(content, packer, "", modified));
	return packer_finish(packer);
}

/* The payload is built at `temp`, and then takes the place of whatever is at `path`. */
struct landing {
	char *path, *temp;
	struct store *place;
	struct stat old;
	bool exists;
	struct strlist old_entries; /* if it is a directory */
	bool inside;		    /* that directory cannot be replaced, only filled */
};

static void landing_release(struct landing *landing)
{
	free(landing->path);
	free(landing->temp);
	store_drop(&landing->place);
	strlist_release(&landing->old_entries);
}

static void aim_at(struct landing *landing, const char *path)
{
	str_replace(&landing->path, path_real(path));
	landing->exists = stat(landing->path, &landing->old) == 0;
}

static struct error *aim(struct landing *landing, bool tree, const struct destination *to)
{
	SCOPED(str_drop) char *path = NULL;
	TRY(error_recast(path_absolute(to->path ? to->path : to->name, &path), ERR_NOT_FOUND,
			 ERR_FAILED));
	aim_at(landing, path);
	if (!tree && to->path && landing->exists && S_ISDIR(landing->old.st_mode)) {
		str_replace(&path, path_join(path, to->name));
		aim_at(landing, path);
	}
	return store_connect(landing->path, &landing->place);
}

static bool holds_cwd(const char *path)
{
	SCOPED(str_drop) char *cwd = getcwd(NULL, 0);
	return cwd && path_below(cwd, path);
}

static struct error *in_the_way(const struct landing *landing, const char *why, const char *hint)
{
	return error_hint(error_new(ERR_CONFLICT, "cannot load to %s: %s", landing->path, why),
			  "%s", hint);
}

/* Not even --force replaces a dataset, or a part of one. A job is there to be written to. */
static struct error *check_no_dataset(const struct landing *landing)
{
	SCOPED(str_drop)
	char *dataset = job_is_location(landing->path) ? NULL : discover_around(landing->place);
	if (!dataset && landing->old_entries.count)
		TRY(discover_within(landing->place, &dataset));
	if (!dataset)
		return NULL;
	SCOPED(str_drop) char *why = str_format("%s is a dataset", dataset);
	return in_the_way(landing, why, "name another destination; 'dsver copy' adds to a dataset");
}

static struct error *check_free(struct landing *landing, bool tree, const struct destination *to)
{
	static const char elsewhere[] = "name another destination";
	if (to->dataset && (store_contains(to->dataset, landing->place) ||
			    store_contains(landing->place, to->dataset)))
		return in_the_way(landing, "the dataset itself is there", elsewhere);
	if (landing->exists && S_ISDIR(landing->old.st_mode))
		TRY(store_list_names(landing->place, "", &landing->old_entries));
	if (landing->old_entries.count && holds_cwd(landing->path))
		return in_the_way(landing, "that would replace the current directory", elsewhere);
	TRY(check_no_dataset(landing));
	if (landing->exists && !S_ISDIR(landing->old.st_mode))
		return !tree || (to->force && S_ISREG(landing->old.st_mode))
			       ? NULL
			       : in_the_way(landing, "it is not a directory",
					    "--force replaces a file");
	if (landing->old_entries.count && !to->force)
		return in_the_way(landing, "the directory is not empty", "--force replaces it");
	return NULL;
}

/* A mount point, or a directory whose parent is not ours, cannot be renamed; ours should not be. */
static void choose_temp(struct landing *landing, bool tree)
{
	SCOPED(str_drop) char *dir = path_dir(landing->path);
	struct stat parent;
	landing->inside = tree && landing->exists && S_ISDIR(landing->old.st_mode) &&
			  (stat(dir, &parent) != 0 || parent.st_dev != landing->old.st_dev ||
			   access(dir, W_OK) != 0 || holds_cwd(landing->path));
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *name = str_format(RECORDS_DIR "-load-%s", token);
	landing->temp = path_join(landing->inside ? landing->path : dir, name);
}

static struct error *write_file(struct content *content, struct file *file, void *store)
{
	return fill_send(store, file->path, content, file, true);
}

static struct error *build(struct content *content, struct store *temp)
{
	if (content->tree) {
		TRY(store_make_dir(temp, "", false));
		TRY(fill_dirs((struct place){ temp, "" }, content->files));
	}
	content_announce(content, "loading");
	TRY(content_each(content, store_traits(temp)->width, write_file, temp));
	return interrupt_check();
}

static struct error *move(const char *from, const char *to)
{
	if (rename(from, to) == 0)
		return NULL;
	return error_recast(error_errno(errno, "cannot put the data at %s", to), ERR_NOT_FOUND,
			    ERR_FAILED);
}

static struct error *land_inside(const struct landing *landing, struct store *temp)
{
	SCOPED(strlist_release) struct strlist entries = { 0 };
	TRY(store_list_names(temp, "", &entries));
	TRY(store_remove_dirs(landing->place, &landing->old_entries));
	for (size_t i = 0; i < entries.count; i++) {
		SCOPED(str_drop) char *from = path_join(landing->temp, entries.items[i]);
		SCOPED(str_drop) char *to = path_join(landing->path, entries.items[i]);
		TRY(move(from, to));
	}
	return NULL;
}

/* Leaves the old data at `temp`. */
static struct error *swap(const struct landing *landing)
{
	if (portable_exchange(landing->temp, landing->path) == 0)
		return NULL;
	SCOPED(str_drop) char *aside = str_format("%s-old", landing->temp);
	TRY(move(landing->path, aside));
	struct error *err = move(landing->temp, landing->path);
	return error_first(err, move(aside, err ? landing->path : landing->temp));
}

static struct error *land(const struct landing *landing, struct store *temp, bool tree)
{
	if (landing->inside)
		return land_inside(landing, temp);
	bool same_kind = landing->exists && tree == S_ISDIR(landing->old.st_mode);
	/* As with cp, what was private stays so. A file's executable bit is the version's. */
	struct stat new;
	if (same_kind && stat(landing->temp, &new) == 0)
		chmod(landing->temp, (landing->old.st_mode & (tree ? 07777 : 0666)) |
					     (new.st_mode &(landing->old.st_mode >> 2) & 0111));
	if (!landing->exists || (same_kind && !landing->old_entries.count))
		return move(landing->temp, landing->path);
	return swap(landing);
}

static struct error *write_to_device(struct content *content, const char *path)
{
	SCOPED(fd_drop) int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return error_errno(errno, "cannot write to %s", path);
	SCOPED(sink_drop) struct sink *sink = sink_to_fd(fd, path);
	return fetch_to_sink(content, 0, sink);
}

struct error *fetch_to_path(struct content *content, const struct destination *to)
{
	SCOPED(landing_release) struct landing landing = { 0 };
	TRY(aim(&landing, content->tree, to));
	TRY(check_free(&landing, content->tree, to));
	if (landing.exists && !S_ISDIR(landing.old.st_mode) && !S_ISREG(landing.old.st_mode))
		return write_to_device(content, landing.path);

	SCOPED(store_drop) struct store *temp = NULL;
	choose_temp(&landing, content->tree);
	TRY(store_connect(landing.temp, &temp));
	struct error *err = error_wrap(build(content, temp), "cannot load to %s", landing.path);
	if (!err)
		err = land(&landing, temp, content->tree);
	INTERRUPT_HOLD_OFF();
	return error_first(err, store_remove_tree(temp, ""));
}

#include "core/local/update_apply.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/access.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/portable.h"
#include "base/report.h"
#include "core/local/changes.h"
#include "core/local/tighten.h"

struct error *update_check_unchanged(const struct update_sides *sides,
				     const struct update_plan *plan, struct store *folder)
{
	for (size_t i = 0; !sides->force && i < sides->local->count; i++) {
		const struct file *local = &sides->local->items[i];
		struct store_info now = { .signature = local->signature };
		if (!local->is_dir && plan->actions[i] >= ACTION_REPLACE)
			TRY(error_ignore(store_stat(folder, local->path, &now), ERR_NOT_FOUND));
		if (now.signature != local->signature)
			return error_new(ERR_CONFLICT,
					 "cannot update %s: %s was written to meanwhile",
					 store_url(folder), local->path);
	}
	return NULL;
}

static struct error *cannot(const char *verb, const char *path)
{
	return error_recast(error_errno(errno, "cannot %s %s", verb, path), ERR_NOT_FOUND,
			    ERR_FAILED);
}

static struct error *set_executable(const char *path, bool executable)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return cannot("find", path);
	mode_t mode = status.st_mode & 0666;
	return chmod(path, executable ? mode | 0100 | (mode >> 2 & 0111) : mode)
		       ? cannot("change the mode of", path)
		       : NULL;
}

/* From the end of the list, so that a directory comes after all that it holds. */
static struct error *clear_the_way(const struct update_sides *sides, const struct update_plan *plan,
				   const char *folder)
{
	for (size_t i = sides->local->count; i--;) {
		const struct file *local = &sides->local->items[i];
		if (plan->actions[i] != ACTION_SET_MODE && plan->actions[i] != ACTION_REMOVE)
			continue;
		SCOPED(str_drop) char *path = path_join(folder, local->path);
		if (plan->actions[i] == ACTION_SET_MODE)
			TRY(set_executable(path, !local->executable));
		else if (local->is_dir)
			rmdir(path);
		else if (unlink(path) != 0 && errno != ENOENT)
			return cannot("remove", path);
	}
	return NULL;
}

struct mover {
	const char *folder, *staged;
	char *real_dir; /* the last one that was found to be there, and to be no link */
	char *moved;	/* the last path, with all below it */
};

static void mover_release(struct mover *mover)
{
	free(mover->real_dir);
	free(mover->moved);
}

/* The path itself, or the first of its directories that the folder lacks. That is moved whole. */
static char *first_missing(struct mover *mover, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		SCOPED(str_drop) char *dir = str_slice(path, (size_t)(slash - path));
		if (mover->real_dir && path_below(mover->real_dir, dir))
			continue;
		SCOPED(str_drop) char *full = path_join(mover->folder, dir);
		struct stat status;
		if (lstat(full, &status) != 0 || !S_ISDIR(status.st_mode))
			return TAKE(dir);
		str_replace(&mover->real_dir, TAKE(dir));
	}
	return str_copy(path);
}

/* `old` is the file that it replaces, or NULL. Nothing else is ever replaced. */
static struct error *move_in(struct mover *mover, const char *path, const struct file *old)
{
	if (mover->moved && path_below(path, mover->moved))
		return NULL;
	str_replace(&mover->moved, first_missing(mover, path));
	SCOPED(str_drop)
	char *from = path_join(mover->staged, mover->moved),
	     *to = path_join(mover->folder, mover->moved);
	struct stat status;
	bool replaces = old && str_equal(mover->moved, path);
	/* What the user has kept from others stays so. */
	if (replaces && old->withheld && stat(from, &status) == 0)
		chmod(from, status.st_mode & 0777 & ~tighten_mask(to, &status, old->withheld));
	return (replaces ? rename(from, to) : portable_rename_new(from, to))
		       ? cannot("put the data at", to)
		       : NULL;
}

struct error *update_apply(const struct update_sides *sides, const struct update_plan *plan,
			   const char *folder, const char *staged)
{
	SCOPED(mover_release) struct mover mover = { folder, staged };
	TRY(clear_the_way(sides, plan, folder));
	for (size_t i = 0; i < sides->wanted->count; i++) {
		if (!plan->fetches[i])
			continue;
		const char *path = sides->wanted->items[i].path;
		const struct file *old = filelist_find(sides->local, path);
		TRY(move_in(&mover, path,
			    old && plan->actions[old - sides->local->items] == ACTION_REPLACE
				    ? old
				    : NULL));
	}
	return NULL;
}

struct error *update_set_aside(const char *folder, const struct strlist *paths)
{
	if (!paths->count)
		return NULL;
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *parent = path_dir(folder);
	bool goes_beside = !access_is_mount(folder) && access(parent, W_OK) == 0;
	SCOPED(str_drop)
	char *name = str_format(KEPT_PREFIX "%s", token),
	     *dir = path_join(goes_beside ? parent : folder, name);
	SCOPED(store_drop) struct store *kept = NULL;
	TRY(store_connect(dir, &kept));
	TRY(store_make_private_dir(kept, "", WITHHELD_FROM_ALL));
	/* Git may have ignored the folder, for its size or for the secrets in it. */
	TRY(store_put(kept, ".gitignore", "*\n", 2, WRITE_REPLACE));
	SCOPED(str_drop) char *names = update_list_paths(paths);
	report_warning("files of yours were in the way, and are now in %s: %s", dir, names);
	for (size_t i = 0; i < paths->count; i++) {
		SCOPED(str_drop)
		char *key = path_join(path_base(folder), paths->items[i]), *above = path_dir(key),
		     *from = path_join(folder, paths->items[i]), *to = path_join(dir, key);
		TRY(store_make_dir(kept, above, false));
		if (rename(from, to) != 0 && errno != ENOENT)
			return cannot("move away", from);
	}
	return NULL;
}

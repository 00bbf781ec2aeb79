#include "base/bounds.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/path.h"

#define VARIABLE "DSVER_TRUSTED_DIRS"

DEFINE_DROP(dir_drop, DIR, closedir)

static bool is_trusted(const char *real)
{
	SCOPED(str_drop) char *entries = str_copy(str_env(VARIABLE));
	for (char *rest = entries, *entry; (entry = strsep(&rest, ":"));) {
		SCOPED(str_drop) char *dir = realpath(entry, NULL);
		if (*entry == '/' && dir && path_below(real, dir))
			return true;
	}
	return false;
}

bool bounds_hold(const char *bounds, const char *real)
{
	const char *within = path_below(real, bounds);
	return (within && !path_enters_git(within)) || is_trusted(real);
}

struct error *bounds_refuse(const char *bounds, const char *what, const char *real)
{
	const char *earlier = str_env(VARIABLE);
	return error_hint(error_new(ERR_FAILED, "%s leads out of %s, to %s", what, bounds, real),
			  "if you have made that yourself, set " VARIABLE "=%s%s%s",
			  earlier ? earlier : "", earlier ? ":" : "", real);
}

static bool is_link(const char *path)
{
	struct stat status;
	return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static struct error *follow(const char *bounds, const char *link, char **real)
{
	SCOPED(str_drop) char *what = str_format("the link %s", link);
	*real = realpath(link, NULL);
	if (!*real)
		return error_new(ERR_FAILED, "%s leads nowhere", what);
	return bounds_hold(bounds, *real) ? NULL : bounds_refuse(bounds, what, *real);
}

struct error *bounds_check_way(const char *bounds, const char *path)
{
	SCOPED(str_drop) char *parts = str_copy(path), *at = str_copy("/");
	for (char *rest = parts, *part; (part = strsep(&rest, "/"));) {
		SCOPED(str_drop) char *next = path_join(at, part);
		bool is_inside = path_below(at, bounds);
		free(TAKE(at));
		if (is_inside && is_link(next))
			TRY(follow(bounds, next, &at));
		else
			at = path_real(next);
	}
	return NULL;
}

/* Adds the directory behind the link to `tops`, unless it lies below one of them. */
static struct error *check_link(const char *bounds, const char *link, struct strlist *tops)
{
	SCOPED(str_drop) char *real = NULL;
	struct stat status;
	TRY(follow(bounds, link, &real));
	if (stat(real, &status) != 0 || !S_ISDIR(status.st_mode) || is_trusted(real))
		return NULL;
	for (size_t i = 0; i < tops->count; i++)
		if (path_below(real, tops->items[i]))
			return NULL;
	strlist_take(tops, TAKE(real));
	return NULL;
}

/* What has vanished, or is no directory, holds no links. */
static struct error *cannot_look(const char *path)
{
	return error_ignore(error_errno(errno, "cannot look for links in %s", path), ERR_NOT_FOUND);
}

/*
 * A directory that is closed to us is passed over. It may be another account's unfinished save, and
 * cannot be a stranger's, since git clones no permissions.
 */
static struct error *check_dir(const char *bounds, const char *path, struct strlist *tops)
{
	SCOPED(dir_drop) DIR *dir = opendir(path);
	if (!dir)
		return errno == EACCES ? NULL : cannot_look(path);
	for (const struct dirent *entry; errno = 0, entry = readdir(dir);) {
		if (entry->d_type == DT_REG || str_equal(entry->d_name, ".") ||
		    str_equal(entry->d_name, ".."))
			continue;
		SCOPED(str_drop) char *inner = path_join(path, entry->d_name);
		TRY((is_link(inner) ? check_link : check_dir)(bounds, inner, tops));
	}
	return errno ? cannot_look(path) : NULL;
}

struct error *bounds_check_tree(const char *bounds, const char *dir)
{
	SCOPED(strlist_release) struct strlist tops = { 0 };
	strlist_take(&tops, path_real(dir));
	for (size_t i = 0; i < tops.count; i++)
		TRY(check_dir(bounds, tops.items[i], &tops));
	return NULL;
}

#include "base/path.h"

#include <errno.h>
#include <unistd.h>

char *path_join(const char *dir, const char *name)
{
	size_t dir_length = strlen(dir), name_length = strlen(name);
	struct buffer joined = { 0 };
	buffer_reserve(&joined, dir_length + 1 + name_length);
	buffer_add(&joined, dir, dir_length);
	if (dir_length && name_length && dir[dir_length - 1] != '/')
		buffer_add(&joined, "/", 1);
	buffer_add(&joined, name, name_length);
	return buffer_take(&joined);
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

char *path_dir(const char *path)
{
	size_t length = (size_t)(path_base(path) - path);
	return str_slice(path, length > 1 ? length - 1 : length);
}

const char *path_below(const char *path, const char *dir)
{
	const char *rest = str_after(path, dir);
	if (!rest || !*rest || !*dir || rest[-1] == '/')
		return rest;
	return *rest == '/' ? rest + 1 : NULL;
}

bool path_lies_in(const struct strlist *dirs, const char *path)
{
	SCOPED(str_drop) char *dir = str_copy(path);
	do {
		if (strlist_find(dirs, dir) >= 0)
			return true;
		str_replace(&dir, path_dir(dir));
	} while (*dir);
	return false;
}

void path_add_parents(struct strlist *list, const char *path)
{
	const char *last = list->count ? list->items[list->count - 1] : NULL;
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		size_t length = (size_t)(slash - path);
		if (!last || strncmp(last, path, length) != 0 ||
		    (last[length] && last[length] != '/'))
			strlist_take(list, str_slice(path, length));
	}
}

size_t path_depth(const char *path)
{
	size_t depth = *path ? 1 : 0;
	for (; *path; path++)
		depth += *path == '/';
	return depth;
}

static bool component_is(const char *component, size_t length, const char *name)
{
	return length == strlen(name) && strncmp(component, name, length) == 0;
}

char *path_tidy(const char *path)
{
	struct buffer tidy = { 0 };
	if (*path == '/')
		buffer_add(&tidy, "/", 1);
	while (*(path += strspn(path, "/"))) {
		size_t length = strcspn(path, "/");
		if (!component_is(path, length, ".")) {
			if (tidy.size && tidy.data[tidy.size - 1] != '/')
				buffer_add(&tidy, "/", 1);
			buffer_add(&tidy, path, length);
		}
		path += length;
	}
	return buffer_take(&tidy);
}

bool path_is_contained(const char *path)
{
	for (;; path++) {
		size_t length = strcspn(path, "/");
		if (!length || component_is(path, length, ".") || component_is(path, length, ".."))
			return false;
		path += length;
		if (!*path)
			return true;
	}
}

bool path_enters_git(const char *path)
{
	for (const char *at = path; (at = strcasestr(at, ".git")); at++)
		if ((at == path || at[-1] == '/') && (!at[4] || at[4] == '/'))
			return true;
	return false;
}

/* The length of `path` up to the end of its last ".." component, or 0. */
static size_t length_through_last_parent(const char *path)
{
	size_t length = 0;
	for (const char *at = path; (at = strstr(at, "/..")); at += 3)
		if (at[3] == '/' || !at[3])
			length = (size_t)(at + 3 - path);
	return length;
}

struct error *path_absolute(const char *path, char **out)
{
	SCOPED(str_drop) char *cwd = *path == '/' ? str_copy("") : getcwd(NULL, 0);
	if (!cwd)
		return error_recast(error_errno(errno, "cannot find the current directory"),
				    ERR_NOT_FOUND, ERR_FAILED);
	SCOPED(str_drop) char *full = path_join(cwd, path);
	size_t length = length_through_last_parent(full);
	if (length) {
		SCOPED(str_drop) char *head = str_slice(full, length);
		SCOPED(str_drop) char *real = realpath(head, NULL);
		if (!real)
			return error_errno(errno, "cannot resolve %s", path);
		str_replace(&full, path_join(real, full + length));
	}
	*out = path_tidy(full);
	return NULL;
}

char *path_real(const char *path)
{
	char *real = realpath(path, NULL);
	if (real)
		return real;
	SCOPED(str_drop) char *dir = path_dir(path);
	SCOPED(str_drop) char *real_dir = str_equal(dir, path) ? str_copy(dir) : path_real(dir);
	return path_join(real_dir, path_base(path));
}

bool path_exists(const char *dir, const char *name)
{
	SCOPED(str_drop) char *path = path_join(dir, name);
	return access(path, F_OK) == 0;
}

/* Slash-separated paths as text. Only the last three functions ask the file system. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* Either side may be empty. */
char *path_join(const char *dir, const char *name) __attribute__((returns_nonnull));
const char *path_base(const char *path);
/* "a" for "a/b", "" for "a", "/" for "/a". */
char *path_dir(const char *path) __attribute__((returns_nonnull));
/* What is left of `path` below `dir`: "" if they are equal, NULL if it lies elsewhere. */
const char *path_below(const char *path, const char *dir);
/* Is the relative `path` one of the sorted `dirs`, or below one? "" covers only itself. */
bool path_lies_in(const struct strlist *dirs, const char *path);
/* Adds "a" and "a/b" for "a/b/c", except those that are, or lie above, the list's last item. */
void path_add_parents(struct strlist *list, const char *path);
/* The number of components of a relative path. */
size_t path_depth(const char *path);
/* Drops repeated and trailing slashes and "." components. */
char *path_tidy(const char *path) __attribute__((returns_nonnull));
/* Is it tidy, relative, not empty and free of ".."? Such a path cannot leave a directory. */
bool path_is_contained(const char *path);

/* Is any component ".git", in any case? */
bool path_enters_git(const char *path);

/* Tidy and absolute. A symbolic link keeps its name, unless a ".." follows it. */
struct error *path_absolute(const char *path, char **out);
/* Resolves the symbolic links in as much of an absolute path as exists. */
char *path_real(const char *path) __attribute__((returns_nonnull));
bool path_exists(const char *dir, const char *name);

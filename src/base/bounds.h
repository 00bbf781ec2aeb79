/*
 * Keeping symbolic links within a directory that a stranger may have filled. Such links may also
 * lead to the directories that the user has named in DSVER_TRUSTED_DIRS. All paths are absolute,
 * and `bounds` has no link in it.
 */
#pragma once

#include "base/error.h"

/* May a link lead to `real`, which has no link in it? Never into .git, which may hold a login. */
bool bounds_hold(const char *bounds, const char *real);
/* The refusal of `what`, which leads to `real`. Its hint says how to allow that. */
struct error *bounds_refuse(const char *bounds, const char *what, const char *real);

/* Fails if a link on the way to `path` lies within the bounds, and leads out of them or nowhere. */
struct error *bounds_check_way(const char *bounds, const char *path) MUST_USE;
/* Fails if any link that can be reached from `dir` leads out of the bounds, or nowhere. */
struct error *bounds_check_tree(const char *bounds, const char *dir) MUST_USE;

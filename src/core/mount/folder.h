/* The directories that lead from the top of a mount to its datasets. They never change. */
#pragma once

#include "core/mount/branch.h"

struct folder;
struct folder *folder_add(struct branches *all);
struct entry folder_entry(const struct folder *folder);

/* These build a mount, before other threads use it. They make the folders on the way. */

void folder_put(struct folder *top, const char *path, struct entry entry);
/* The folder at `path` also shows the top of that branch, as one dataset may lie in another. */
void folder_merge(struct folder *top, const char *path, struct branch *branch);

/* The directories and names of a tree that is being built in a store. */
#pragma once

#include "core/content/content.h"

/* Makes each directory once, where directories are real. `files` is `whole`, or a part of it. */
struct error *tree_make_dirs(struct place target, const struct filelist *files,
			     const struct filelist *whole) MUST_USE;
/* Once the files are there: fails if the store has taken two of their names for one. */
struct error *tree_check_names(struct place target, const struct filelist *files) MUST_USE;

/* What `diff --lock` prints: the pins that a change of the lock file touches, and their files. */
#pragma once

#include "cli/cmdline.h"

/* Compares the nearest lock file with the one at `old_path`, which may be a pipe. */
struct error *lock_diff_print(const struct cmdline *line, const char *old_path, bool with_sizes)
	MUST_USE;

/* diff --patch: fetching the files that differ, and showing each pair through a program. */
#pragma once

#include "cli/present.h"
#include "cli/root.h"

/* `tool` is NULL for diff -u. */
struct error *patch_print(const struct cmdline *line, struct offer *offer, const char *tool,
			  bool with_sizes) MUST_USE;

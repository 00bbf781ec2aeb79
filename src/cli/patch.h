/* diff --patch: fetching the files that differ, and showing each pair through a program. */
#pragma once

#include "cli/present.h"
#include "cli/root.h"

/* One of the "changes" among the facts of an offer, which also name the "old" and "new" version. */
json_t *patch_describe(struct shown_change shown, const uint64_t sizes[2]);
/* `tool` is NULL for diff -u. */
struct error *patch_print(const struct cmdline *line, struct offer *offer, const char *tool,
			  bool with_sizes) MUST_USE;

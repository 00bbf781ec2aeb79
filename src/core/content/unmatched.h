/* Telling the user of each --include and --exclude that has matched nothing, in any of the passes.
 */
#pragma once

#include <stdatomic.h>

#include "base/str.h"

struct unmatched;

/* Borrows the lists, either of which may be NULL. `passes` is how many trees are to be matched. */
struct unmatched *unmatched_new(const struct strlist *include, const struct strlist *exclude,
				size_t passes);
/* A flag for each pattern, which any thread sets when that pattern matches. NULL for NULL. */
atomic_bool *unmatched_includes(struct unmatched *unmatched);
atomic_bool *unmatched_excludes(struct unmatched *unmatched);
/* Ends a pass, from any thread. The last pass warns. */
void unmatched_end_pass(struct unmatched *unmatched);
void unmatched_free(struct unmatched *unmatched);
DEFINE_DROP(unmatched_drop, struct unmatched, unmatched_free)

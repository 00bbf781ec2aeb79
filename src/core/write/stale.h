/* Refusing a save that would undo somebody's work. --force skips all of this. */
#pragma once

#include "core/write/lineup.h"

/* Follows lineup_make(). Sets `is_stale` if the cause is a later version. */
struct error *stale_check(struct lineup *lineup, bool *is_stale) MUST_USE;
/* The newest version that is an edit of a loaded folder, up to the new one itself; or NULL. */
const char *stale_last_edit(const struct lineup *lineup, const char *name,
			    const struct filelist *files);

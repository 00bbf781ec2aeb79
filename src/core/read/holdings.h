/* Whether a dataset still has some files, so that replacing them elsewhere would lose nothing. */
#pragma once

#include "core/content/content.h"

/*
 * Drops from a sorted list each file that some version or archive has under the same path. A file
 * with no hash goes by its size. The version named `likely`, if not NULL, is tried first.
 */
struct error *holdings_drop_stored(struct dataset *dataset, struct filelist *files,
				   const char *likely) MUST_USE;
/* Drops from a sorted list each file that this content has. */
struct error *holdings_drop_found(struct content *content, struct filelist *files) MUST_USE;

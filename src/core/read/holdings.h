/* Whether a dataset still has some files, so that replacing them elsewhere would lose nothing. */
#pragma once

#include "core/content/content.h"

/*
 * Drops from a sorted list each file that some version or archive has, under its path. One that has
 * no hash goes by its size. The version named `likely`, if that is not NULL, is tried first.
 */
struct error *holdings_drop_stored(struct dataset *dataset, struct filelist *files,
				   const char *likely) MUST_USE;
/* Does that for one payload. */
struct error *holdings_drop_found(struct content *content, struct filelist *files) MUST_USE;

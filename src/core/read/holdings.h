/* Whether a dataset still has some files, so that replacing them elsewhere would lose nothing. */
#pragma once

#include "core/content/content.h"

/*
 * Is each of the files in some version or archive, under its path? One that has no hash goes by its
 * size. Drops from the sorted list those that it finds.
 */
struct error *holdings_include(struct dataset *dataset, struct filelist *files, bool *out) MUST_USE;
/* Does that for one payload. */
struct error *holdings_drop_found(struct content *content, struct filelist *files) MUST_USE;

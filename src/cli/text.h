/* Values as a person reads them. */
#pragma once

#include "core/dataset/filelist.h"
#include "core/local/update.h"

char *text_size(uint64_t bytes);
/* How long ago, such as 3h; "future" if it has not come yet, and "-" for TIME_NONE. */
char *text_age(int64_t time);
/* "3 files, 1.2 MiB" */
char *text_totals(struct totals totals);

/* A sentence on what an update of `dest` has done. */
char *text_update(const char *dest, const struct update_result *result);
/* Makes visible what would move the cursor, or is not UTF-8. */
char *text_escape(const char *text) __attribute__((returns_nonnull));

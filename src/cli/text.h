/* Values as a person reads them. */
#pragma once

#include "core/dataset/filelist.h"
#include "core/local/update.h"

char *text_size(uint64_t bytes);
/* The time since then, such as 3h; "future" for a time still to come, and "-" for TIME_NONE. */
char *text_age(int64_t time);
/* "3 files, 1.2 MiB" */
char *text_totals(struct totals totals);

/* A sentence on what an update of `dest` has done. */
char *text_update(const char *dest, const struct update_result *result);
/* Escapes control characters, and bytes that are not UTF-8. */
char *text_escape(const char *text) __attribute__((returns_nonnull));

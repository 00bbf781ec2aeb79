/* Text that can be spelled in more ways than one. */
#pragma once

#include "base/error.h"

bool unicode_is_ascii(const char *text);
/* The composed form (NFC) of UTF-8 text, in which "e" and an accent are "é". */
char *unicode_compose(const char *text) __attribute__((returns_nonnull));
/* UTF-8 text in lower case. Where the system has no C.UTF-8 locale, only ASCII changes. */
char *unicode_lower(const char *text) __attribute__((returns_nonnull));
/* Converts to UTF-8 from a character set that iconv knows. ERR_USAGE if it knows none so named. */
struct error *unicode_from(const char *charset, const char *text, char **out) MUST_USE;

/* Text that can be spelled in more ways than one. */
#pragma once

#include "base/error.h"

bool unicode_is_ascii(const char *text);
/*
 * One spelling for all the ways to write some UTF-8 text: the one that libarchive gives to names.
 * That is the composed form (NFC), in which "e" and an accent are "é", if unicode_composes().
 */
char *unicode_normalize(const char *text) __attribute__((returns_nonnull));
/* False on Apple's systems, where libarchive takes letters apart instead. */
bool unicode_composes(void);
/* UTF-8 text in lower case. Where the system has no C.UTF-8 locale, only ASCII changes. */
char *unicode_lower(const char *text) __attribute__((returns_nonnull));
/* Converts to UTF-8 from a character set that iconv knows. ERR_USAGE if it knows none so named. */
struct error *unicode_from(const char *charset, const char *text, char **out) MUST_USE;

/* Keeps secrets out of messages and out of the list of requests. Thread-safe. */
#pragma once

#include "base/memory.h"

/*
 * Names a key, password or token that a server might quote in a reply. It is hidden from then on,
 * both as it is and percent-encoded. credentials.h does this for all that passes through it. NULL
 * is ignored.
 */
void secret_register(const char *secret);

/* Text from outside, fit for a message: one short line, without any registered secret. */
char *secret_scrub(const char *text) __attribute__((returns_nonnull));

/* A URL without its user, its password, or any query value that is not known to be harmless. */
char *secret_hide_in_url(const char *url, bool hide_path) __attribute__((returns_nonnull));

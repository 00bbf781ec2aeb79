/*
 * INI files as people save them: with CRLF, a byte-order mark, comments, any indentation and values
 * of any length. Keys ignore case, and the last of a name wins. Keys that are indented below one
 * with no value form a sub-section, and are found as "parent.key". Any other line that is indented
 * below a key continues its value, after a line break, unless it reads as a key of its own.
 */
#pragma once

#include "base/error.h"

struct config_entry {
	char *section; /* without quotes, and with single spaces */
	char *key;     /* NULL in the entry for the section's own heading */
	char *value;
};

/* Zeroed, it is empty. */
struct config {
	struct config_entry *items;
	size_t count, capacity;
};

/* A missing file is empty. A bad line is ERR_USAGE, and is named by number, never quoted. */
struct error *config_load(const char *path, struct config *out) MUST_USE;
struct error *config_parse(const char *text, const char *name, struct config *out) MUST_USE;
void config_release(struct config *config);

/* NULL if it is missing or empty. */
const char *config_get(const struct config *config, const char *section, const char *key);
bool config_has_section(const struct config *config, const char *section);

/* The file that a variable names, or else `in_home` below $HOME. Expands "~/". May be NULL. */
char *config_path(const char *variable, const char *in_home);

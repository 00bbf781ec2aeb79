/*
 * Hadoop's settings: core-site.xml and hdfs-site.xml, with the files that they include. The last
 * property of a name wins, unless an earlier one is final.
 */
#pragma once

#include "base/stream.h"

struct site_property {
	char *name, *value;
	bool final;
};

/* Zeroed, it is empty. */
struct site {
	struct site_property *items;
	size_t count, capacity;
	char *dir;	   /* where the files were looked for */
	unsigned includes; /* how many have been followed */
};

/* A missing file is empty, and a bad one is ERR_USAGE. */
struct error *site_load(struct site *out) MUST_USE;
/* Adds one document. `path` is for messages, and is where its includes start from. */
struct error *site_parse(const struct buffer *text, const char *path, struct site *site) MUST_USE;
void site_release(struct site *site);

/*
 * The trimmed value, with ${property}, ${env.NAME} and ${env.NAME:-default} filled in, or NULL if
 * it is missing or empty. A reference to nothing stays as it is.
 */
char *site_get(const struct site *site, const char *name_format, ...) PRINTF_LIKE(2, 3);
/* The permission bits that new files and directories go without. */
struct error *site_umask(const struct site *site, unsigned *out) MUST_USE;

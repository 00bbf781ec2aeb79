/* Versions and their like, as the commands print them. */
#pragma once

#include "cli/cmdline.h"
#include "core/content/diff.h"
#include "core/version/tag.h"
#include "core/write/publish.h"

/* A path or URL as the user would type it, which may be on another host. */
char *present_url(const struct cmdline *line, const char *url);
/* Where a version's payload is, or else its archive. NULL if its bytes are in objects. */
char *present_path(const struct cmdline *line, struct dataset *dataset,
		   const struct version *version);
json_t *present_strings(const struct strlist *list);

/* The object that --json prints for a version, which may have no name. */
json_t *present_version(const struct cmdline *line, struct dataset *dataset,
			const struct version *version, const struct tags *tags);
/* The same, after fetching what only --json needs. */
struct error *present_in_full(const struct cmdline *line, struct dataset *dataset,
			      struct version *version, json_t **out) MUST_USE;

/* Prints a line of `diff` or `status`. `dir` goes before the path, and `name` stands in for none.
 */
void present_change(const struct cmdline *line, enum change change, const struct file *file,
		    const char *dir, const char *name);
/* Prints what a command that makes a version has come to, and passes its error on. */
struct error *present_result(const struct cmdline *line, const struct publish_options *options,
			     struct dataset *dataset, struct publish_result *result,
			     struct error *err) MUST_USE;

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

/* The object that --json prints for a version, which may have no name. */
json_t *present_version(const struct cmdline *line, struct dataset *dataset,
			const struct version *version, const struct tags *tags);
/* The same, after fetching what only --json needs. */
struct error *present_in_full(const struct cmdline *line, struct dataset *dataset,
			      struct version *version, json_t **out) MUST_USE;

/* One file that differs. */
struct shown_change {
	enum change change;
	const char *path; /* within the payload */
	bool is_dir;
	const char *dir;       /* goes before the path */
	const char *name;      /* stands in for an empty path */
	const uint64_t *sizes; /* old and new, SIZE_UNKNOWN where there is no file; or NULL */
};

/* Prints a line of `diff` or `status`. --json adds the members of `more`, which may be NULL. */
void present_change(const struct cmdline *line, struct shown_change shown, json_t *more);
/* Prints a line of a command that was given -r. */
void present_keyed(const char *key, const char *text);
/* Says on a terminal where a tag was before it was moved. */
void present_moved_tag(const char *tag, const char *before, const char *now);
/* Prints what a command that makes a version has come to, and passes its error on. */
struct error *present_result(const struct cmdline *line, const struct publish_options *options,
			     struct dataset *dataset, struct publish_result *result,
			     struct error *err) MUST_USE;

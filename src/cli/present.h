/* How the commands print versions, changes and results. */
#pragma once

#include "cli/cmdline.h"
#include "core/content/diff.h"
#include "core/version/tag.h"
#include "core/write/publish.h"

/* A path or URL as the user would type it, which may be on another host. */
char *present_url(const struct cmdline *line, const char *url);
/* The same for a program other than dsver, which would not understand a profile. */
char *present_plain_url(const struct cmdline *line, const char *url);
/* The location of a version's payload or archive. NULL if the version's bytes are in objects. */
char *present_path(const struct cmdline *line, struct dataset *dataset,
		   const struct version *version);

/* The object that --json prints for a version. The version may have no name, as in a dry run. */
json_t *present_version(const struct cmdline *line, struct dataset *dataset,
			const struct version *version, const struct tags *tags);
/* As present_version(), but first reads the tags, and lists the files of a foreign version. */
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

struct change_printer {
	const struct cmdline *line;
	const char *dir, *name; /* as in struct shown_change */
	size_t count;		/* of the changes printed */
};

/* A diff_fn that prints each change. `printer` is a struct change_printer. */
void present_each_change(enum change change, const struct file *file, void *printer);

/* Prints a line of a command that was given -r. */
void present_keyed(const char *key, const char *text);
/* Says on a terminal where a tag was before it was moved. */
void present_moved_tag(const char *tag, const char *before, const char *now);
/* Prints the result of a command that makes a version, and returns `err` or a failure to print. */
struct error *present_result(const struct cmdline *line, const struct publish_options *options,
			     struct dataset *dataset, struct publish_result *result,
			     struct error *err) MUST_USE;

/* Versions and their like, as the commands print them. */
#pragma once

#include "cli/args.h"
#include "core/version/tag.h"

char *present_size(uint64_t bytes);
/* How long ago, such as 3h; "future" if it has not come yet, and "-" for TIME_NONE. */
char *present_age(int64_t time);
/* "3 files, 1.2 MiB" */
char *present_totals(struct totals totals);
/* A path or URL as the user would type it, which may be on another host. */
char *present_url(const struct args *args, const char *url);
/* Where a version's payload is, or else its archive. */
char *present_path(const struct args *args, struct dataset *dataset, const struct version *version);
json_t *present_strings(const struct strlist *list);

/* The object that --json prints for a version, which may have no name. */
json_t *present_version(const struct args *args, struct dataset *dataset,
			const struct version *version, const struct tags *tags);
/* The same, after fetching what only --json needs. */
struct error *present_in_full(const struct args *args, struct dataset *dataset,
			      struct version *version, json_t **out) MUST_USE;
/* Prints what a command that makes a version has come to, and passes its error on. */
struct error *present_result(const struct args *args, struct dataset *dataset,
			     struct publish_result *result, struct error *err) MUST_USE;

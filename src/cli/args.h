/* The command line, parsed. Text is borrowed from argv. */
#pragma once

#include "core/prune/prune.h"
#include "core/read/catalog.h"
#include "core/read/resolve.h"
#include "core/write/commit.h"

#define MAX_OPERANDS 3

struct args {
	const struct command *command; /* NULL if none was named */
	const char *operands[MAX_OPERANDS];
	size_t operand_count;
	struct strlist program; /* CMD and its arguments, as an argv */

	bool json, quiet, verbose, help, show_release;
	uint64_t threads;
	const char *via;

	struct selector selector;
	struct publish_options making;
	char given_name[NAME_SIZE], expected_latest[NAME_SIZE];
	bool append, overwrite_partitions;
	struct commit_options commit;
	struct catalog_query listing;
	struct prune_options prune;
	const char *task, *to, *archive_to, *charset;
	struct strlist include;
	bool exec, unpack, force, recursive, path, files, all, delete;

	/* Set where two hosts share the command. */
	bool elsewhere[2];	 /* that operand is not on the caller's machine */
	const char *path_prefix; /* what that host puts before a path of ours */
	struct error *(*launch)(const struct args *args, const char *job);
};

struct cli_option {
	const char *name;
	char letter;
	const char *value; /* what the help calls it; NULL for a flag */
	const char *help;
	struct error *(*take)(void *field, const char *text);
	size_t offset;
};

/* `words` start with the name of the program, and end with NULL. */
struct error *args_parse(char **words, struct args *out) MUST_USE;
void args_release(struct args *args);
/* ERR_USAGE, with a pointer to the command's help. */
struct error *args_refuse(const struct args *args, const char *format, ...) PRINTF_LIKE(2, 3);

/* options.c: the kinds of value, and the groups of options that commands share. */

#define OPTION(kind, field, letter, name, value, help)                               \
	{                                                                            \
		name, letter, value, help, take_##kind, offsetof(struct args, field) \
	}
#define FLAG(field, letter, name, help) OPTION(flag, field, letter, name, NULL, help)

struct error *take_flag(void *flag, const char *text);
struct error *take_text(void *slot, const char *text);
struct error *take_list(void *list, const char *text);
struct error *take_count(void *count, const char *text);
struct error *take_duration(void *duration, const char *text);
struct error *take_time(void *time, const char *text);

extern const struct cli_option general_options[], top_options[], choosing_options[],
	describing_options[], condition_options[], making_options[], committing_options[];
/* A `check` for the commands that have making_options. */
struct error *making_check(struct args *args);

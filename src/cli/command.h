/* A command is data: its row drives parsing, help, completion and routing to another host. */
#pragma once

#include "cli/args.h"
#include "core/dataset/discover.h"

struct offer;

/* What an operand is, a letter each. */
#define OPERAND_DATASET 'D' /* or a job, or a root */
#define OPERAND_SOURCE 'S'
#define OPERAND_DESTINATION 'P'
#define OPERAND_VERSION 'V'
#define OPERAND_TAG 'T'
#define OPERAND_COMMAND 'C'

struct command {
	const char *name;
	const char *summary;
	const char *usage[4]; /* what follows the name, for each form */
	const char *example;
	const char *operands;
	size_t required;
	const struct cli_option *options[5];
	bool takes_program; /* what follows "--" is always a command to run */

	/*
	 * Either `run`, or two halves that may be on different hosts: one offers the data that is
	 * named by operand number `from`, and the other puts it where the other operand says.
	 */
	struct error *(*run)(struct args *);
	struct error *(*offer)(struct args *, struct offer *out);
	struct error *(*accept)(struct args *, struct offer *);
	size_t from;
	/* Optional: refuses options that do not go together, before anything is done. */
	struct error *(*check)(struct args *);
};

extern const struct command save_command, load_command, list_versions_command, resolve_command,
	show_command, diff_command, verify_command, tag_command, restore_command, copy_command,
	adopt_command, prune_command, begin_command, commit_command, abort_command, jobs_command,
	run_command, help_command;

/* Ends with NULL. */
extern const struct command *const commands[];

/* ERR_USAGE, with a suggestion, if there is none. */
struct error *command_find(const char *name, const struct command **out) MUST_USE;
/* Carries it out, all in this process. */
struct error *command_run(struct args *args) MUST_USE;

/* Visits the dataset that the first operand names or, with -r, each one under it. */
struct error *each_dataset(const struct args *args, discover_fn *visit, void *arg) MUST_USE;
/* Runs the program of `run` in a job. `outlived` is as for process_run(), or NULL. */
struct error *run_launch(const struct args *args, const char *job, bool *outlived) MUST_USE;

/* The options of a command, or of none, with the general ones last. */
struct option_list {
	const struct cli_option **items;
	size_t count, capacity;
};

void command_options(const struct command *command, struct option_list *out);
void option_list_release(struct option_list *list);

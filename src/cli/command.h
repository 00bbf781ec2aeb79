/* A command is data: its row drives parsing, help, completion and routing to another host. */
#pragma once

#include "cli/options.h"

struct cmdline;
struct offer;

/* The letters of `operands` in struct command, which say what each operand is. */
#define OPERAND_DATASET 'D' /* or a job, or a root */
#define OPERAND_SOURCE 'S'
#define OPERAND_DESTINATION 'P'
#define OPERAND_VERSION 'V'
#define OPERAND_TAG 'T'
#define OPERAND_COMMAND 'C'

/* A table of options, and the offset of that table's struct within the command's arguments. */
struct option_group {
	const struct cli_option *options;
	size_t offset; /* or IN_CMDLINE */
};

#define IN_CMDLINE SIZE_MAX
#define GROUP(options, type, member)                   \
	{                                              \
		options, offsetof(struct type, member) \
	}
#define ARGS(type, ...)                                                    \
	.args_size = sizeof(struct type), .defaults = &(const struct type) \
	{                                                                  \
		__VA_ARGS__                                                \
	}

struct command {
	const char *name;
	const char *summary;
	const char *usage[4]; /* what follows the name, for each form */
	const char *example;
	const char *operands;
	size_t required;
	const char *extra_advice; /* optional: added to the error for an operand too many */
	size_t args_size;
	const void *defaults;
	struct option_group options[8];
	const char *common[10]; /* optional: the options that the help shows first, in this order */
	bool stays_here;	/* works on a lock file, so it cannot run on another host */
	bool takes_program;	/* what follows "--" is always a command to run */
	bool may_take_program;	/* the same, but only once it has its operands */
	bool reads_here; /* serves this machine's programs, so it cannot run on another host */

	/*
	 * A command has either `run`, or two halves that may run on different hosts. `offer` opens
	 * the data that operand number `from` names, and `accept` puts that data where the other
	 * operand says.
	 */
	struct error *(*run)(struct cmdline *);
	struct error *(*offer)(struct cmdline *, struct offer *out);
	struct error *(*accept)(struct cmdline *, struct offer *);
	size_t from;
	/* Optional: runs where the offer was made, after `accept` has ended with `err`. */
	void (*conclude)(struct offer *, const struct error *err);
	/* Optional: refuses options that do not go together, before anything is done. */
	struct error *(*check)(struct cmdline *);
};

/* A row in the list of all commands. */
struct listed_command {
	const struct command *command;
	const char *heading; /* set on the first command of each group in the help */
	bool is_hidden;	     /* left out of the help */
};

/* Runs the whole command in this process. */
struct error *command_run(struct cmdline *line) MUST_USE;

/* A command's options, and then the general ones. With no command: the options of dsver itself. */
struct option_list {
	struct listed_option {
		const struct cli_option *option;
		size_t group_offset;
	} * items;
	size_t count, capacity;
};

void *option_field(struct cmdline *line, const struct listed_option *listed);

void command_options(const struct command *command, struct option_list *out);
void option_list_release(struct option_list *list);

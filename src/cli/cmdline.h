/* The command line, parsed. Text is borrowed from argv. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/str.h"
#include "cli/command.h"

#define MAX_OPERANDS 3

struct cmdline {
	const struct command *command; /* NULL if none was named */
	void *args;		       /* that command's own options, in its own struct */
	const char *operands[MAX_OPERANDS];
	size_t operand_count;
	/* If a folder was given for the first operand: its dataset, and any version to choose. */
	struct dataset *dataset;
	char *pinned_version;
	bool exec;		/* a program takes the place of an operand */
	struct strlist program; /* CMD and its arguments, as an argv */

	bool json, quiet, verbose, help, show_release;
	bool exit_code;	  /* the status 1 is to mean that something differs */
	bool passes_over; /* it loads a version that may not be the latest, and has to know which is
			   */
	uint64_t threads;
	const char *via;
	struct inputs {
		const char *lockfile;
		json_t *pins; /* an array, filled on the caller's machine, where the file is */
	} inputs;

	/* Optional: runs where the dataset is, and does not wait for the offer, which may fail. */
	struct error *(*announce)(struct cmdline *line);

	/* Set where two hosts share the command. */
	bool elsewhere[2];	 /* that operand is not on the caller's machine */
	const char *host;	 /* with its port, if that was given */
	const char *path_prefix; /* what that host puts before a path of ours */
	struct error *(*launch)(const struct cmdline *line, const char *job);
};

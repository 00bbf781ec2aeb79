/* The command line, parsed. Text is borrowed from argv. */
#pragma once

#include "cli/command.h"
#include "core/pin/lookup.h"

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

/* ERR_USAGE, with a pointer to the command's help. */
struct error *cmdline_refuse(const struct cmdline *line, const char *format, ...) PRINTF_LIKE(2, 3);
/* How a comparison ends: with ERR_DIFFERENT if there are changes, and --exit-code was given. */
struct error *cmdline_tell_changes(const struct cmdline *line, size_t changes) MUST_USE;

/* A dataset that a lock file has named is opened with the care that this calls for. */
struct error *operand_open(const struct cmdline *line, struct dataset **out) MUST_USE;
struct error *operand_connect(const struct cmdline *line, struct store **out) MUST_USE;

/* Makes `dataset` the first operand, and takes it. */
void operand_replace(struct cmdline *line, struct dataset *dataset);

/* Gives no pin if the operand is a dataset, or on another host. */
struct error *operand_find_pin(const struct cmdline *line, bool names_version, struct lookup *out)
	MUST_USE;
/*
 * Puts its dataset in place of a pinned folder. A `selector` that chooses no version then chooses
 * the pinned one; it may be NULL.
 */
struct error *operand_take_pinned(struct cmdline *line, struct selector *selector) MUST_USE;

/*
 * The parsed command line, and the dataset that its first operand stands for, which may be a pinned
 * folder. Text is borrowed from argv.
 */
#pragma once

#include "cli/command.h"
#include "core/pin/places.h"

#define MAX_OPERANDS 3

struct cmdline {
	const struct command *command; /* NULL if none was named */
	void *args;		       /* the command's options, in a struct of its own */
	const char *operands[MAX_OPERANDS];
	size_t operand_count;
	/* Set if the first operand was a folder: its dataset, and the version of its pin. */
	struct dataset *dataset;
	char *pinned_version;
	bool exec;		/* a program takes the place of an operand */
	struct strlist program; /* CMD and its arguments, as an argv */
	/* Set by a command that chooses its own exit status, even if a signal has come. */
	bool has_status;
	int status;

	bool json, quiet, verbose, help, show_release;
	bool exit_code;	  /* exit status 1 means that something differs */
	bool passes_over; /* a load that may skip the latest version */
	uint64_t threads;
	const char *limit_rate, *via;
	struct inputs {
		const char *lockfile;
		json_t *pins; /* an array, filled by the caller, who has the lock file */
	} inputs;

	/* Optional: runs on the dataset's host, without waiting for the offer, which may fail. */
	struct error *(*announce)(struct cmdline *line);

	/* These are set only if the command runs through ssh. */
	bool elsewhere[2];	 /* by operand: it is not on the caller's machine */
	const char *host;	 /* with its port, if the user gave one */
	const char *path_prefix; /* ssh://HOST, which the user puts before the host's paths */
	struct error *(*launch)(const struct cmdline *line, const char *job);
};

/* ERR_USAGE, with a pointer to the command's help. */
struct error *cmdline_refuse(const struct cmdline *line, const char *format, ...) PRINTF_LIKE(2, 3);
/* Ends a comparison: ERR_DIFFERENT if there are changes and --exit-code was given. */
struct error *cmdline_tell_changes(const struct cmdline *line, size_t changes) MUST_USE;

/*
 * These open the first operand. Use them and not dataset_open(), because a location from a lock
 * file is not trusted with secrets.
 */
struct error *operand_open(const struct cmdline *line, struct dataset **out) MUST_USE;
struct error *operand_connect(const struct cmdline *line, struct store **out) MUST_USE;

/* Makes `dataset` the first operand. The line then owns the dataset. */
void operand_replace(struct cmdline *line, struct dataset *dataset);

/* Finds the first operand's pin. There is none if the operand is a dataset, or on another host. */
struct error *operand_find_pin(const struct cmdline *line, bool names_version, struct lookup *out)
	MUST_USE;
/* If the only operand is a loaded folder that has no pin, puts its dataset before it. */
struct error *operand_take_loaded(struct cmdline *line, bool names_version,
				  const struct lookup *lookup) MUST_USE;
/*
 * If the first operand is a pinned folder, puts the pin's dataset in its place. A `selector` that
 * chooses no version then chooses the pinned version. `selector` may be NULL.
 */
struct error *operand_take_pinned(struct cmdline *line, struct selector *selector) MUST_USE;

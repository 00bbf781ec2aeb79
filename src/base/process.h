/* Other programs, found on PATH and run without a shell. `argv` ends with NULL. */
#pragma once

#include <sys/types.h>

#include "base/stream.h"

/* The child's standard streams: a descriptor each, or -1 to inherit. */
struct process_streams {
	int in, out, err;
};

struct error *process_start(char *const argv[], struct process_streams streams, pid_t *out);
/* The exit status, or 128 plus the signal that ended it. */
int process_wait(pid_t child);
/* As process_wait(), but a signal is only for the child, and interrupts no thread meanwhile. */
int process_wait_undisturbed(pid_t child);
/* Waits, and turns any status but 0 into an error that names `program`. */
struct error *process_finish(pid_t child, const char *program) MUST_USE;

/*
 * Starts a program and finishes it. Then says whether any process that it started may live on.
 * The caller has no other children.
 */
struct error *process_run(char *const argv[], struct process_streams streams, bool *outlived)
	MUST_USE;

/*
 * The program's standard output. It starts at the first read, and its output has a good end only
 * if it exits with 0. Freeing the source early ends the program. Borrows `argv`.
 */
struct source *process_source(char *const argv[]);
/* Runs a credential helper or the like to its end, with no input and at most 1 MiB of output. */
struct error *process_capture(char *const argv[], struct buffer *out) MUST_USE;

/*
 * Splits a command from a setting into words by the shell's quoting rules, expanding nothing, and
 * puts a NULL after them so that `out->items` is an argv.
 */
struct error *process_split(const char *command, struct strlist *out) MUST_USE;

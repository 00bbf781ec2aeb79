/*
 * Everything that dsver prints. Results go to standard output, and all else to standard error. When
 * dsver serves a caller through ssh, both go to the caller instead.
 */
#pragma once

#include <jansson.h>

#include "base/stream.h"

struct console {
	bool quiet;
	bool terminal; /* standard output is a terminal */
	bool attended; /* standard error is a terminal: show summaries and progress */
	bool colour;
	unsigned columns;
	struct error *(*write)(int fd, struct span bytes);
};

extern struct console console;

/* Fills in `console` from the standard streams and the environment. */
void console_open(void);
struct error *console_write(int fd, struct span bytes) MUST_USE;

/* Results are buffered. The first failure to write them is kept for console_flush(). */
void console_print(const char *format, ...) PRINTF_LIKE(1, 2);
/* Prints a line with its control characters escaped, for text that a user chose. */
void console_line(const char *format, ...) PRINTF_LIKE(1, 2);
/* Takes the reference. */
void console_json(json_t *object);
/* Escapes the path only for a terminal, since a script uses the path as it is. */
void console_path(const char *path);
/* Writes what is buffered now, and keeps any failure for console_flush(). */
void console_show(void);
struct error *console_flush(void) MUST_USE;
/* Flushes after a command has ended with `err`. A failure to write outranks ERR_DIFFERENT. */
struct error *console_conclude(struct error *err) MUST_USE;

/* These write to standard error, and escape line breaks in the text. */
void console_summary(const char *format, ...) PRINTF_LIKE(1, 2);
void console_warning(const char *text);
void console_request(const char *text);
void console_error(const struct error *err);

/*
 * Everything that dsver prints. Results go to standard output and all else to standard error, and
 * on behalf of another host both go to that host instead.
 */
#pragma once

#include <jansson.h>

#include "base/stream.h"

struct console {
	bool quiet;
	bool terminal; /* results are read by a person */
	bool attended; /* so is standard error: show summaries and progress */
	bool colour;
	unsigned columns;
	struct error *(*write)(int fd, struct span bytes);
};

extern struct console console;

/* Looks at the standard streams. */
void console_open(void);
struct error *console_write(int fd, struct span bytes) MUST_USE;

/* Results are buffered. The first failure to write them is kept for console_flush(). */
void console_print(const char *format, ...) PRINTF_LIKE(1, 2);
/* One line of text that a user chose, or one object. The latter takes the reference. */
void console_line(const char *format, ...) PRINTF_LIKE(1, 2);
void console_json(json_t *object);
/* A path for a script to use as it is, so it is escaped only for a person. */
void console_path(const char *path);
/* Writes what is buffered now, and keeps any failure for console_flush(). */
void console_show(void);
struct error *console_flush(void) MUST_USE;
/* The same for a command that has ended with `err`. A failure to write outranks ERR_DIFFERENT. */
struct error *console_conclude(struct error *err) MUST_USE;

/* Each is one line, whatever the text holds. */
void console_summary(const char *format, ...) PRINTF_LIKE(1, 2);
void console_warning(const char *text);
void console_request(const char *text);
void console_error(const struct error *err);

#include "cli/console.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/progress.h"
#include "cli/text.h"

#define FLUSH_AT (64 * KIB)

struct console console = { .columns = 80, .write = console_write };

static struct buffer results;
static struct error *write_failure;

void console_open(void)
{
	struct winsize size;
	console.terminal = isatty(STDOUT_FILENO);
	console.attended = isatty(STDERR_FILENO);
	console.colour =
		console.attended && !str_env("NO_COLOR") && !str_equal(str_env("TERM"), "dumb");
	if (ioctl(console.terminal ? STDOUT_FILENO : STDERR_FILENO, TIOCGWINSZ, &size) == 0 &&
	    size.ws_col)
		console.columns = size.ws_col;
}

struct error *console_write(int fd, struct span bytes)
{
	progress_hide();
	int status = fd_write_all(fd, bytes.data, bytes.size);
	struct error *err = status ? error_errno(errno, "cannot write the result") : NULL;
	progress_show();
	return err ? error_recast(err, err->kind, ERR_FAILED) : NULL;
}

void console_show(void)
{
	if (results.size && !write_failure)
		write_failure =
			console.write(STDOUT_FILENO, (struct span){ results.data, results.size });
	buffer_clear(&results);
}

void console_print(const char *format, ...)
{
	SCOPED(str_drop) char *text = STR_FORMAT_ARGS(format);
	buffer_add(&results, text, strlen(text));
	if (results.size >= FLUSH_AT)
		console_show();
}

void console_line(const char *format, ...)
{
	SCOPED(str_drop) char *text = STR_FORMAT_ARGS(format);
	SCOPED(str_drop) char *safe = text_escape(text);
	console_print("%s\n", safe);
}

void console_json(json_t *object)
{
	SCOPED(str_drop) char *text = memory_check(json_dumps(object, JSON_COMPACT));
	console_print("%s\n", text);
	json_decref(object);
}

void console_path(const char *path)
{
	if (console.terminal)
		console_line("%s", path);
	else
		console_print("%s\n", path);
}

struct error *console_flush(void)
{
	console_show();
	buffer_release(&results);
	return TAKE(write_failure);
}

struct error *console_conclude(struct error *err)
{
	struct error *unwritten = console_flush();
	return error_first(unwritten ? error_ignore(err, ERR_DIFFERENT) : err, unwritten);
}

static void remark(const char *colour, const char *label, const char *text)
{
	SCOPED(str_drop) char *safe = text_escape(text);
	SCOPED(str_drop)
	char *line = console.colour && *colour
			     ? str_format("\033[%sm%s\033[m%s\n", colour, label, safe)
			     : str_format("%s%s\n", label, safe);
	error_free(console.write(STDERR_FILENO, (struct span){ line, strlen(line) }));
}

void console_summary(const char *format, ...)
{
	if (!console.attended || console.quiet)
		return;
	SCOPED(str_drop) char *text = STR_FORMAT_ARGS(format);
	console_show();
	remark("", "", text);
}

void console_warning(const char *text)
{
	if (!console.quiet)
		remark("33", "dsver: warning: ", text);
}

void console_request(const char *text)
{
	remark("2", "> ", text);
}

void console_error(const struct error *err)
{
	remark("1;31", "dsver: ", err->message);
	if (err->hint)
		remark("2", "hint: ", err->hint);
}

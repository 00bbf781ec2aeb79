#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/pool.h"
#include "base/rate.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/complete.h"
#include "cli/console.h"
#include "cli/parse.h"
#include "cli/progress.h"
#include "cli/via/via.h"
#include "core/dataset/hint.h"
#include "core/dataset/key_record.h"
#include "core/pin/pin.h"

/* With --exit-code, 1 means a difference, so a general failure gives 2, as in diff(1). */
static int exit_status(enum error_kind kind, bool exit_code)
{
	switch (kind) {
	case ERR_DIFFERENT:
		return 1;
	case ERR_USAGE:
		return 2;
	case ERR_NOT_FOUND:
		return 3;
	case ERR_CONFLICT:
		return 4;
	case ERR_DENIED:
		return 5;
	case ERR_DAMAGED:
		return 6;
	case ERR_TRANSIENT:
	case ERR_RESTART:
		return 7;
	default:
		return exit_code ? 2 : 1;
	}
}

static void prepare_process(void)
{
	/* A closed standard stream would otherwise become the first file that we open. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
	/* Names are UTF-8 whatever the user's locale is, also under cron. */
	setlocale(LC_CTYPE, "C.UTF-8");
	password_take_from_env();
	memory_fit_cap();
	interrupt_install();
	console_open();
}

/* Each thread may hold a connection, a resolver and two files: up to six descriptors. */
static void limit_threads(const struct cmdline *line)
{
	struct rlimit files;
	if (line->threads)
		pool_set_limit((unsigned)line->threads);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur != RLIM_INFINITY)
		pool_set_ceiling((unsigned)LESSER(files.rlim_cur / 6, POOL_LIMIT_MAX));
}

static struct error *limit_rate(const struct cmdline *line)
{
	const char *text = line->limit_rate ? line->limit_rate : str_env("DSVER_LIMIT_RATE");
	uint64_t rate = 0;
	if (text && !rate_parse(text, &rate))
		return error_new(ERR_USAGE, "DSVER_LIMIT_RATE must be " RATE_EXAMPLES);
	rate_set_limit(rate);
	return NULL;
}

static struct error *limit_as_host(const struct cmdline *line)
{
	limit_threads(line);
	return limit_rate(line);
}

static void start_reporting(const struct cmdline *line)
{
	struct reporter reporter = { console_warning, line->verbose ? console_request : NULL };
	console.quiet = line->quiet;
	if (console.attended && !line->quiet && !str_equal(str_env("TERM"), "dumb")) {
		reporter.transfer = progress_transfer;
		reporter.progress = progress_add;
		progress_start(console.columns);
	}
	report_to(&reporter);
}

/* What the command line has to say about the exit status, as in struct cmdline. */
struct ending {
	bool exit_code, has_status;
	int status;
};

static struct error *dispatch(char **argv, struct ending *ending)
{
	if (str_equal(argv[1], COMPLETE_WORD))
		return complete(argv + 2);
	if (str_equal(argv[1], VIA_WORD))
		return via_serve(limit_as_host);
	SCOPED(cmdline_release) struct cmdline line;
	SCOPED(route_release) struct route route = { 0 };
	TRY(cmdline_parse(argv, &line));
	ending->exit_code = line.exit_code;
	if (line.show_release) {
		console_print("dsver %s\n", DSVER_VERSION);
		return NULL;
	}
	if (line.help) {
		help_print(line.command);
		return NULL;
	}
	if (!line.command)
		return cmdline_refuse(&line,
				      "a command is missing, such as save, load or list-versions");
	TRY(limit_rate(&line));
	start_reporting(&line);
	if (route_choose_host(NULL, str_env("DSVER_VIA")))
		hint_set_host(THIS_MACHINE);
	if (line.inputs.lockfile)
		TRY(pin_read_inputs(line.inputs.lockfile, line.inputs.pins));
	TRY(route_find(&line, str_env("DSVER_VIA"), &route));
	TRY(route_check_spelling(&line, &route, false));
	if (route.host)
		return via_call(&line, &route, argv);
	limit_threads(&line);
	TRY(command_run(&line));
	*ending = (struct ending){ line.exit_code, line.has_status, line.status };
	return NULL;
}

static bool reader_has_left(void)
{
	struct pollfd output = { .fd = STDOUT_FILENO };
	return poll(&output, 1, 0) > 0 && output.revents & POLLERR;
}

/* A shell breaks out of its loop only if it sees that the signal killed dsver. */
static void die_by(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

int main(int argc, char **argv)
{
	if (!argc)
		return exit_status(ERR_USAGE, false);
	prepare_process();
	struct ending ending = { 0 };
	struct error *failure = dispatch(argv, &ending);
	progress_stop();
	key_records_forget();
	SCOPED(error_drop) struct error *err = console_conclude(failure);
	if (error_is(err, ERR_FAILED) && reader_has_left())
		die_by(SIGPIPE);
	if (err && !error_is(err, ERR_DIFFERENT))
		console_error(err);
	if (interrupt_signal() && (!ending.has_status || ending.status == 128 + interrupt_signal()))
		die_by(interrupt_signal());
	return err ? exit_status(err->kind, ending.exit_code) : ending.status;
}

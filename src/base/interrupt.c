#include "base/interrupt.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "base/portable.h"

/* timeout(1) signals its command and then the whole group, and means that as one request. */
#define ECHO_MILLISECONDS 100

static _Atomic int64_t first_caught_at;
static atomic_int caught;
static atomic_bool requested;
static atomic_uint holds;
static _Atomic pid_t forward_to;
/* Readable once a signal has come, which wakes every thread that waits. */
static int wake_pipe[2] = { -1, -1 };

/* Notes the time of the first signal. Safe in a handler, on any thread. */
static bool is_echo(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	int64_t now = (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000, first = 0;
	return !atomic_compare_exchange_strong(&first_caught_at, &first, now) &&
	       now - first < ECHO_MILLISECONDS;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	int saved_errno = errno;
	pid_t child = forward_to;
	bool repeated = atomic_exchange(&caught, number) != 0;
	/* The terminal sends its Ctrl-C to the child as well. */
	bool from_terminal = number == SIGINT && info->si_pid == 0;
	if (child && !from_terminal)
		kill(child, number);
	if (!is_echo() && repeated && !child) {
		signal(number, SIG_DFL);
		raise(number);
	}
	if (!repeated && write(wake_pipe[1], "", 1) < 0)
		_exit(1);
	errno = saved_errno;
}

void interrupt_install(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
	/* A closed pipe or a file size limit is then a failed write like any other. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (portable_pipe(wake_pipe) != 0)
		return;
	/* No SA_RESTART: a call that may block for ever, such as opening a FIFO, has to end. */
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };
	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		struct sigaction inherited;
		/* What nohup switched off stays off. */
		if (sigaction(signals[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
			sigaction(signals[i], &action, NULL);
	}
}

void interrupt_request(void)
{
	if (!atomic_exchange(&requested, true) && write(wake_pipe[1], "", 1) < 0)
		_exit(1);
}

static bool interrupt_pending(void)
{
	return (caught || requested) && !holds;
}

struct error *interrupt_check(void)
{
	return interrupt_pending() ? error_new(ERR_INTERRUPTED, "interrupted") : NULL;
}

bool interrupt_hold_off(void)
{
	holds++;
	return true;
}

void interrupt_resume(const bool *held_off)
{
	holds -= *held_off;
}

int interrupt_signal(void)
{
	return caught;
}

struct error *interrupt_wait(int fd, short events, int timeout)
{
	struct pollfd watched[] = {
		{ .fd = fd, .events = events },
		{ .fd = holds ? -1 : wake_pipe[0], .events = POLLIN },
	};
	if (poll(watched, COUNT_OF(watched), timeout) < 0 && errno != EINTR)
		return error_errno(errno, "cannot wait");
	return interrupt_check();
}

void interrupt_forward_to(pid_t child)
{
	forward_to = child;
	if (child && interrupt_pending())
		kill(child, caught ? caught : SIGTERM);
}

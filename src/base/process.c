#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/portable.h"

struct error *process_start(char *const argv[], struct process_streams streams, pid_t *out)
{
	const int fds[] = { streams.in, streams.out, streams.err };
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	for (int target = 0; target < (int)COUNT_OF(fds); target++)
		if (fds[target] >= 0)
			posix_spawn_file_actions_adddup2(&actions, fds[target], target);

	sigset_t ignored_here;
	sigemptyset(&ignored_here);
	sigaddset(&ignored_here, SIGPIPE);
	sigaddset(&ignored_here, SIGXFSZ);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &ignored_here);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

	int failure = posix_spawnp(out, argv[0], &actions, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	if (!failure)
		return NULL;
	struct error *err = error_new(ERR_FAILED, "cannot run %s: %s", argv[0], strerror(failure));
	return failure == ENOENT && strchr(argv[0], ' ')
		       ? error_hint(
				 err,
				 "no shell is used: give each word by itself, or write sh -c '...'")
		       : err;
}

/* Signals go to the child meanwhile, or nothing could end the wait. */
static int wait_status(pid_t child)
{
	siginfo_t ended;
	interrupt_forward_to(child);
	/* It is reaped only afterwards, so that no signal can reach a new owner of its id. */
	while (waitid(P_PID, (id_t)child, &ended, WEXITED | WNOWAIT) != 0 && errno == EINTR)
		continue;
	interrupt_forward_to(0);
	int status;
	return waitpid(child, &status, 0) == child ? status : W_EXITCODE(127, 0);
}

int process_wait(pid_t child)
{
	int status = wait_status(child);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int process_wait_undisturbed(pid_t child)
{
	/* This passes on a signal that has come already, which holding off would hide. */
	interrupt_forward_to(child);
	INTERRUPT_HOLD_OFF();
	return process_wait(child);
}

struct error *process_finish(pid_t child, const char *program)
{
	int status = wait_status(child);
	if (WIFSIGNALED(status))
		return error_new(ERR_FAILED, "%s was killed by signal %d", program,
				 WTERMSIG(status));
	if (WEXITSTATUS(status))
		return error_new(ERR_FAILED, "%s exited with status %d", program,
				 WEXITSTATUS(status));
	return NULL;
}

/* Orphans that end while the program runs are reaped, or a long one would pile up zombies. */
static void reap_until_ended(pid_t child)
{
	interrupt_forward_to(child);
	for (siginfo_t ended = { 0 }; ended.si_pid != child;) {
		if (waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT) != 0 && errno != EINTR)
			break;
		if (ended.si_pid && ended.si_pid != child)
			waitpid(ended.si_pid, NULL, WNOHANG);
	}
	interrupt_forward_to(0);
}

struct error *process_run(char *const argv[], struct process_streams streams, bool *outlived)
{
	pid_t child, orphan;
	bool adopting = portable_adopt_orphans();
	TRY(process_start(argv, streams, &child));
	reap_until_ended(child);
	TRY(process_finish(child, argv[0]));
	do
		orphan = waitpid(-1, NULL, WNOHANG);
	while (orphan > 0);
	*outlived = !adopting || orphan == 0;
	return NULL;
}

struct process_source {
	struct source source;
	char *const *argv;
	int input_fd, output_fd;
	struct source *output; /* NULL until the program has started */
	pid_t child;	       /* 0 unless it is running */
};

static struct error *start_piped(struct process_source *process)
{
	int ends[2];
	if (portable_pipe(ends) != 0)
		return error_errno(errno, "cannot run %s", process->argv[0]);
	SCOPED(fd_drop) int write_end = ends[1];
	process->output_fd = ends[0];
	struct process_streams streams = { process->input_fd, write_end, -1 };
	TRY(process_start(process->argv, streams, &process->child));
	process->output = source_from_fd(ends[0], process->argv[0]);
	return NULL;
}

static struct error *process_read(struct source *source, struct span *out)
{
	struct process_source *process = (struct process_source *)source;
	if (!process->output)
		TRY(start_piped(process));
	TRY(source_read(process->output, out));
	if (out->size || !process->child)
		return NULL;
	pid_t child = process->child;
	process->child = 0;
	TRY(process_finish(child, process->argv[0]));
	return interrupt_check();
}

static void process_free(struct source *source)
{
	struct process_source *process = (struct process_source *)source;
	source_drop(&process->output);
	fd_drop(&process->output_fd);
	if (process->child) {
		kill(process->child, SIGTERM);
		process_wait(process->child);
	}
	free(process);
}

static struct source *process_source_with(char *const argv[], int input_fd)
{
	struct process_source *process = NEW(struct process_source);
	*process = (struct process_source){ .source = { process_read, process_free },
					    .argv = argv,
					    .input_fd = input_fd,
					    .output_fd = -1 };
	return &process->source;
}

struct source *process_source(char *const argv[])
{
	return process_source_with(argv, -1);
}

struct error *process_capture(char *const argv[], struct buffer *out)
{
	/* Our own standard input may be the data that is being saved. */
	SCOPED(fd_drop) int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (nothing < 0)
		return error_errno(errno, "cannot open /dev/null");
	SCOPED(source_drop) struct source *output = process_source_with(argv, nothing);
	return source_collect(output, MIB, out);
}

/* wordexp() would do, but it also expands variables and patterns. Returns NULL in an open quote. */
static const char *read_word(const char *at, struct buffer *word)
{
	char quote = 0;
	for (; *at && (quote || !strchr(" \t\r\n", *at)); at++) {
		if (*at == quote)
			quote = 0;
		else if (!quote && (*at == '\'' || *at == '"'))
			quote = *at;
		else if (*at == '\\' && at[1] &&
			 (!quote || (quote == '"' && strchr("\"\\", at[1]))))
			buffer_add(word, ++at, 1);
		else
			buffer_add(word, at, 1);
	}
	return quote ? NULL : at;
}

struct error *process_split(const char *command, struct strlist *out)
{
	while (*(command += strspn(command, " \t\r\n"))) {
		SCOPED(buffer_release) struct buffer word = { 0 };
		command = read_word(command, &word);
		if (!command)
			return error_new(ERR_FAILED, "the command has an unclosed quote");
		strlist_take(out, buffer_take(&word));
	}
	if (!out->count)
		return error_new(ERR_FAILED, "the command is empty");
	strlist_terminate(out);
	return NULL;
}

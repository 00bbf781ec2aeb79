#include "cli/via/ssh.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/path.h"
#include "base/portable.h"
#include "base/process.h"
#include "base/rate.h"

#define SSH_FAILED 255
#define CANNOT_EXECUTE 126
#define NOT_FOUND 127
#define COMPLAINT_BYTES 4096

static const char *remote_program(void)
{
	return str_env("DSVER_REMOTE") ? str_env("DSVER_REMOTE") : "dsver";
}

/* Single quotes mean the same to sh, csh and fish, except around the characters refused here. */
static struct error *add_remote_command(struct strlist *argv)
{
	const char *program = remote_program(), *in_home = str_after(program, "~/");
	if (program[strcspn(program, "'\\!\n")] || *program == '-')
		return error_new(ERR_USAGE,
				 "DSVER_REMOTE must be a path with no quote, backslash or !");
	strlist_take(argv, str_format("%s'%s' " VIA_WORD, in_home ? "~/" : "",
				      in_home ? in_home : program));
	return NULL;
}

static bool program_exists(const char *name)
{
	if (strchr(name, '/'))
		return access(name, F_OK) == 0;
	for (const char *dirs = getenv("PATH"); dirs && *dirs; dirs += *dirs == ':') {
		int length = (int)strcspn(dirs, ":");
		SCOPED(str_drop) char *path = str_format("%.*s/%s", length, dirs, name);
		if (access(path, X_OK) == 0)
			return true;
		dirs += length;
	}
	return false;
}

/*
 * Quotes around all of DSVER_SSH either hold a program's name together, or were left by an env
 * file. If no program has that name, the text in the quotes is split into words.
 */
static struct error *split_carrier(struct strlist *argv)
{
	const char *line = getenv("DSVER_SSH");
	if (!line || !str_env("DSVER_SSH"))
		return process_split("ssh", argv);
	TRY(process_split(line, argv));
	if (argv->count > 1 || !strchr("\"'", *line) || program_exists(argv->items[0]))
		return NULL;
	SCOPED(str_drop) char *unquoted = str_copy(argv->items[0]);
	strlist_release(argv);
	return process_split(unquoted, argv);
}

static struct error *compose(const struct route *route, struct strlist *argv)
{
	struct error *err = split_carrier(argv);
	TRY(error_wrap(error_recast(err, ERR_FAILED, ERR_USAGE), "DSVER_SSH"));
	/* ssh must not prompt. An option's first value wins, so the user's options come first. */
	if (str_equal(path_base(argv->items[0]), "ssh")) {
		strlist_add(argv, "-T");
		strlist_add(argv, "-oBatchMode=yes");
	}
	if (route->port) {
		strlist_add(argv, "-p");
		strlist_add(argv, route->port);
	}
	strlist_add(argv, route->host);
	TRY(add_remote_command(argv));
	strlist_terminate(argv);
	return NULL;
}

static void close_ends(struct ssh *ssh)
{
	fd_drop(&ssh->to_fd);
	fd_drop(&ssh->from_fd);
}

/*
 * The standard error of ssh goes to a file, because the master of a shared connection would hold a
 * pipe open for hours.
 */
static struct error *spawn(struct ssh *ssh, char *const argv[])
{
	int to[2] = { -1, -1 }, from[2] = { -1, -1 };
	ssh->complaints = tmpfile();
	bool ready = ssh->complaints && portable_pipe(to) == 0 && portable_pipe(from) == 0;
	SCOPED(fd_drop) int its_input = to[0], its_output = from[1];
	ssh->to_fd = to[1];
	ssh->from_fd = from[0];
	if (!ready)
		return error_new(ERR_FAILED, "cannot run %s: %s", argv[0], strerror(errno));
	/* A write to a stalled connection can be interrupted only if it does not block. */
	fcntl(ssh->to_fd, F_SETFL, O_NONBLOCK);
	return process_start(
		argv, (struct process_streams){ its_input, its_output, fileno(ssh->complaints) },
		&ssh->child);
}

struct error *ssh_start(struct ssh *ssh, const struct route *route)
{
	SCOPED(strlist_release) struct strlist argv = { 0 };
	*ssh = (struct ssh){ route };
	TRY(compose(route, &argv));
	struct error *err = spawn(ssh, argv.items);
	if (!err) {
		/* Only this end limits the channel. The host's budget is for its stores. */
		channel_open(&ssh->channel,
			     source_at_limited_rate(source_from_fd(ssh->from_fd, "ssh")),
			     sink_at_limited_rate(sink_to_fd(ssh->to_fd, "ssh")));
		return NULL;
	}
	close_ends(ssh);
	if (ssh->complaints)
		fclose(ssh->complaints);
	return err;
}

/* Reads only the end of the file, since ssh gives its reason last. */
static char *read_complaints(FILE *file)
{
	char text[COMPLAINT_BYTES] = "";
	if (fseek(file, 1 - COMPLAINT_BYTES, SEEK_END) != 0)
		rewind(file);
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	return str_trim(text);
}

static bool was_refused(const char *complaints)
{
	static const char *const signs[] = { "Permission denied", "Host key verification failed",
					     "Too many authentication failures",
					     "Authentication failed" };
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (strstr(complaints, signs[i]))
			return true;
	return false;
}

static struct error *diagnose(const struct ssh *ssh, int status, const char *complaints)
{
	const char *host = ssh->route->host, *newline = strrchr(complaints, '\n');
	const char *reason = newline	   ? newline + 1
			     : *complaints ? complaints
					   : "no reason was given";
	if (ssh->greeted)
		return error_hint(
			error_new(ERR_TRANSIENT, "the connection to %s was cut: %s", host, reason),
			"a version is there whole or not at all; 'dsver list-versions' will tell");
	if (status == SSH_FAILED && was_refused(complaints))
		return error_hint(error_new(ERR_DENIED, "cannot log in to %s: %s", host, reason),
				  "'ssh %s' must work without a question", host);
	if (status == NOT_FOUND || status == CANNOT_EXECUTE ||
	    strstr(complaints, "ommand not found"))
		return error_hint(error_new(ERR_FAILED, "cannot run %s on %s: %s", remote_program(),
					    host, reason),
				  "install dsver there, or set DSVER_REMOTE to its path");
	if (status > 128)
		return error_new(ERR_TRANSIENT, "cannot reach %s: %s", host, reason);
	return error_new(ERR_UNSUPPORTED, "it exited with status %d: %s", status, reason);
}

struct error *ssh_finish(struct ssh *ssh, struct error *err)
{
	bool cut = ssh->channel.cut;
	channel_release(&ssh->channel);
	close_ends(ssh);
	if (err && !cut)
		kill(ssh->child, SIGTERM);
	int status = process_wait(ssh->child);
	SCOPED(str_drop) char *complaints = read_complaints(ssh->complaints);
	fclose(ssh->complaints);
	if (cut && error_is(err, ERR_TRANSIENT)) {
		SCOPED(error_drop) struct error *vague = err;
		err = diagnose(ssh, status, complaints);
		if (vague->hint)
			str_replace(&err->hint, TAKE(vague->hint));
	}
	if (ssh->greeted || !error_is(err, ERR_UNSUPPORTED))
		return err;
	return error_hint(
		error_wrap(err, "%s on %s is not compatible", remote_program(), ssh->route->host),
		"install the same release of dsver on both hosts, or set DSVER_REMOTE to its path");
}

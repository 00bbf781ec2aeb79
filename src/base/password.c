#include "base/password.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <pthread.h>
#include <unistd.h>

#include "base/config.h"

static struct {
	bool is_set, is_with_caller;
	char *file; /* until it has been read */
	struct password password;
	struct error *trouble;
	pthread_mutex_t lock;
} own = { .lock = PTHREAD_MUTEX_INITIALIZER };

void wipe(void *secret, size_t size)
{
	OPENSSL_cleanse(secret, size);
}

void password_wipe(struct password *password)
{
	wipe(password, sizeof(*password));
}

static struct error *take_line(const char *text, const char *origin, struct password *out)
{
	size_t length = strcspn(text, "\r\n");
	if (!length || length > LONGEST_PASSWORD)
		return error_new(ERR_DENIED, "the password in %s is %s", origin,
				 length ? "over the limit of 4096 bytes" : "empty");
	password_wipe(out);
	memcpy(out->text, text, length);
	return NULL;
}

/* Byte by byte, since the data to be saved may follow the password in the same pipe. */
static struct error *read_start(const char *path, char *out, size_t room)
{
	SCOPED(fd_drop) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : 1;
	size_t size = 0;
	for (; got > 0 && size < room && (!size || out[size - 1] != '\n'); size += got > 0)
		got = read(fd, out + size, 1);
	if (got < 0)
		return error_new(ERR_DENIED, "cannot read the password in %s: %s", path,
				 strerror(errno));
	/* Otherwise a file of random bytes would give a password of the few before the first 0. */
	char *end = out + strcspn(out, "\r\n");
	bool is_text = end == out + size || *end == '\n' ||
		       (*end && (end + 1 == out + size || end[1] == '\n'));
	*end = '\0';
	if (is_text && str_is_utf8(out))
		return NULL;
	return error_hint(error_new(ERR_DENIED, "the password in %s is not UTF-8 text", path),
			  "'openssl rand -base64 24' makes a good one");
}

struct error *password_read(const char *path, struct password *out)
{
	char text[LONGEST_PASSWORD + 8] = "";
	struct error *err = read_start(path, text, sizeof(text) - 1);
	if (!err)
		err = take_line(str_skip_bom(text), path, out);
	wipe(text, sizeof(text));
	return err;
}

/* The shell's <(...) is an open descriptor, from which any child could read the password. */
static void keep_from_children(const char *path)
{
	const char *number = str_after(path, "/dev/fd/");
	uint64_t fd;
	if (!number)
		number = str_after(path, "/proc/self/fd/");
	if (number && str_to_u64(number, &fd) && fd > STDERR_FILENO && fd <= INT32_MAX)
		fcntl((int)fd, F_SETFD, FD_CLOEXEC);
}

/* Unlike other variables, the password keeps any quotes: they may be part of it. */
void password_take_from_env(void)
{
	char *text = getenv(PASSWORD_VARIABLE);
	size_t length = text ? strlen(text) : 0, line = text ? strcspn(text, "\r\n") : 0;
	const char *file = str_env(PASSWORD_FILE_VARIABLE);
	/* A crontab leaves "~/" as it is. */
	own.file = file && str_env("HOME") ? config_path(PASSWORD_FILE_VARIABLE, NULL)
					   : str_copy(file);
	own.is_set = length || own.file;
	if (own.file)
		keep_from_children(own.file);
	if (length && own.file)
		own.trouble = error_new(ERR_USAGE, "both " PASSWORD_VARIABLE
						   " and " PASSWORD_FILE_VARIABLE " are set");
	else if (length && line + strspn(text + line, "\r\n") < length)
		own.trouble = error_new(ERR_DENIED, PASSWORD_VARIABLE " has more than one line");
	else if (length)
		own.trouble = take_line(text, PASSWORD_VARIABLE, &own.password);
	/* The bytes themselves stay visible in /proc after the variable has gone. */
	if (text)
		wipe(text, length);
	unsetenv(PASSWORD_VARIABLE);
	unsetenv(PASSWORD_FILE_VARIABLE);
}

void password_leave_with_caller(bool caller_has_one)
{
	password_forget();
	own.is_set = caller_has_one;
	own.is_with_caller = true;
}

bool password_is_set(void)
{
	return own.is_set;
}

struct error *password_get(const struct password **out)
{
	if (own.is_with_caller)
		return error_hint(error_new(ERR_DENIED, "no password goes through ssh"),
				  "reach the store from this machine, or ssh there and run it all");
	if (!own.is_set)
		return error_hint(error_new(ERR_DENIED, "no password is set"),
				  "name a file that holds it in " PASSWORD_FILE_VARIABLE);
	pthread_mutex_lock(&own.lock);
	SCOPED(str_drop) char *file = TAKE(own.file);
	if (file && !own.trouble)
		own.trouble = password_read(file, &own.password);
	pthread_mutex_unlock(&own.lock);
	*out = &own.password;
	return error_copy(own.trouble);
}

void password_forget(void)
{
	password_wipe(&own.password);
	free(TAKE(own.file));
	error_free(TAKE(own.trouble));
	own.is_set = false;
}

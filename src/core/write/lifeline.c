#include "core/write/lifeline.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/stream.h"
#include "core/local/note.h"

#define WRITERS_DIR "writers"
#define KEPT_FOR (30 * DAY)
#define MOST_BYTES 512

struct lifeline {
	char *path;
	int fd;
};

static char *find_dir(const char *source)
{
	SCOPED(str_drop) char *cache = note_find_dir(source);
	return cache ? path_join(cache, WRITERS_DIR) : NULL;
}

static char *find_path(const char *token)
{
	SCOPED(str_drop) char *dir = find_dir(NULL);
	return dir ? path_join(dir, token) : NULL;
}

/* A cache that was copied, or that other hosts mount, would show a live writer's file unlocked. */
static char *identify(int fd)
{
	char host[MOST_BYTES / 2] = "";
	struct stat status = { 0 };
	gethostname(host, sizeof(host) - 1);
	fstat(fd, &status);
	return str_format("%s %ju\n", host, (uintmax_t)status.st_ino);
}

/* A file stays behind when a command on another machine has settled its writer. */
static void remove_old(const char *path)
{
	DIR *dir = opendir(path);
	struct stat status;
	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (fstatat(dirfd(dir), entry->d_name, &status, 0) == 0 &&
		    S_ISREG(status.st_mode) && clock_now() - status.st_mtime * SECOND > KEPT_FOR)
			unlinkat(dirfd(dir), entry->d_name, 0);
	closedir(dir);
}

struct lifeline *lifeline_begin(const char *token, const char *source)
{
	SCOPED(str_drop) char *dir = find_dir(source), *cache = dir ? path_dir(dir) : NULL;
	if (!dir)
		return NULL;
	note_make_dir(cache);
	if (mkdir(dir, 0700) != 0)
		remove_old(dir);
	struct lifeline *lifeline = NEW(struct lifeline);
	lifeline->path = path_join(dir, token);
	lifeline->fd = open(lifeline->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	SCOPED(str_drop) char *identity = identify(lifeline->fd);
	if (flock(lifeline->fd, LOCK_EX | LOCK_NB) == 0 &&
	    write(lifeline->fd, identity, strlen(identity)) == (ssize_t)strlen(identity))
		return lifeline;
	lifeline_end(lifeline, false);
	return NULL;
}

/* It needs no flush: by the time that a machine is up again, its requests have ended. */
void lifeline_note_closing(struct lifeline *lifeline)
{
	if (lifeline && write(lifeline->fd, "closing\n", 8) <= 0)
		unlink(lifeline->path);
}

void lifeline_end(struct lifeline *lifeline, bool unsettled)
{
	if (!lifeline)
		return;
	if (!unsettled)
		unlink(lifeline->path);
	fd_drop(&lifeline->fd);
	free(lifeline->path);
	free(lifeline);
}

enum lifeline_state lifeline_look(const char *token)
{
	SCOPED(str_drop) char *path = find_path(token);
	SCOPED(fd_drop)
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
	char text[MOST_BYTES] = "";
	if (fd < 0)
		return LIFELINE_UNKNOWN;
	if (flock(fd, LOCK_SH | LOCK_NB) != 0)
		return errno == EWOULDBLOCK ? LIFELINE_ALIVE : LIFELINE_UNKNOWN;
	SCOPED(str_drop) char *identity = identify(fd);
	const char *rest = read(fd, text, sizeof(text) - 1) > 0 ? str_after(text, identity) : NULL;
	return !rest ? LIFELINE_UNKNOWN : *rest ? LIFELINE_DIED_LATE : LIFELINE_DIED_EARLY;
}

void lifeline_forget(const char *token)
{
	SCOPED(str_drop) char *path = find_path(token);
	if (path)
		unlink(path);
}

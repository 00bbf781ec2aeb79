#include "base/portable.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __linux__
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#endif

/* link() refuses a taken name. Where there are no links, checking first leaves a short race. */
static int rename_new_by_link(const char *from, const char *to)
{
	if (link(from, to) == 0)
		return unlink(from);
	struct stat taken;
	if (errno == EEXIST || lstat(to, &taken) == 0) {
		errno = EEXIST;
		return -1;
	}
	return rename(from, to);
}

#ifdef __APPLE__

void portable_condition_init(pthread_cond_t *condition)
{
	pthread_cond_init(condition, NULL);
}

bool portable_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock,
			     struct timespec until)
{
	const long second = 1000000000;
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	long left = (until.tv_sec - now.tv_sec) * second + until.tv_nsec - now.tv_nsec;
	struct timespec wait = { left / second, left % second };
	return left > 0 && pthread_cond_timedwait_relative_np(condition, lock, &wait) != ETIMEDOUT;
}

/* A program that another thread starts between these calls inherits the ends. */
int portable_pipe(int ends[2])
{
	if (pipe(ends) != 0)
		return -1;
	fcntl(ends[0], F_SETFD, FD_CLOEXEC);
	fcntl(ends[1], F_SETFD, FD_CLOEXEC);
	return 0;
}

/* Here fsync() leaves the bytes in the drive's cache, but some file systems offer nothing more. */
int portable_sync(int fd)
{
	if (fcntl(fd, F_FULLFSYNC) == 0)
		return 0;
	return errno == ENOTSUP || errno == ENOTTY || errno == EINVAL ? fsync(fd) : -1;
}

#else

void portable_condition_init(pthread_cond_t *condition)
{
	pthread_condattr_t monotonic;
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(condition, &monotonic);
	pthread_condattr_destroy(&monotonic);
}

bool portable_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock,
			     struct timespec until)
{
	return pthread_cond_timedwait(condition, lock, &until) != ETIMEDOUT;
}

int portable_pipe(int ends[2])
{
	return pipe2(ends, O_CLOEXEC);
}

int portable_sync(int fd)
{
	return fsync(fd);
}

#endif

#ifdef __linux__

/* The headers of Linux name it only from 5.17. */
#define FUSE_MAGIC 0x65735546

clockid_t portable_elapsed_clock(void)
{
	return CLOCK_BOOTTIME;
}

bool portable_adopt_orphans(void)
{
	return prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

/* NFS and old kernels know no flags. */
static int rename_with(const char *from, const char *to, unsigned flags)
{
	int status = renameat2(AT_FDCWD, from, AT_FDCWD, to, flags);
	if (status != 0 && (errno == EINVAL || errno == ENOSYS))
		errno = ENOTSUP;
	return status;
}

int portable_rename_new(const char *from, const char *to)
{
	int status = rename_with(from, to, RENAME_NOREPLACE);
	return status != 0 && errno == ENOTSUP ? rename_new_by_link(from, to) : status;
}

int portable_exchange(const char *a, const char *b)
{
	return rename_with(a, b, RENAME_EXCHANGE);
}

int portable_sync_all(int fd)
{
	return syncfs(fd);
}

void portable_reserve(int fd, uint64_t offset, uint64_t length)
{
	fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)length);
}

void portable_start_writeback(int fd, uint64_t offset, uint64_t length)
{
	sync_file_range(fd, (off_t)offset, (off_t)length, SYNC_FILE_RANGE_WRITE);
}

bool portable_is_fuse(const char *path)
{
	struct statfs system;
	return statfs(path, &system) == 0 && system.f_type == FUSE_MAGIC;
}

uint64_t portable_mapped_bytes(void)
{
	char pages[32] = "";
	int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	ssize_t got = read(fd, pages, sizeof(pages) - 1);
	close(fd);
	return got > 0 ? strtoull(pages, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

void portable_limit_arenas(int count)
{
#ifdef M_ARENA_MAX
	mallopt(M_ARENA_MAX, count);
#endif
	(void)count;
}

void portable_map_apart(int bytes)
{
#ifdef M_MMAP_THRESHOLD
	mallopt(M_MMAP_THRESHOLD, bytes);
#endif
	(void)bytes;
}

void portable_default_stack(size_t bytes)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, bytes);
	pthread_setattr_default_np(&attributes);
	pthread_attr_destroy(&attributes);
}

#else

clockid_t portable_elapsed_clock(void)
{
	return CLOCK_MONOTONIC;
}

bool portable_adopt_orphans(void)
{
	return false;
}

int portable_rename_new(const char *from, const char *to)
{
	return rename_new_by_link(from, to);
}

int portable_exchange(const char *a, const char *b)
{
	(void)a, (void)b;
	errno = ENOTSUP;
	return -1;
}

int portable_sync_all(int fd)
{
	(void)fd;
	errno = ENOTSUP;
	return -1;
}

void portable_reserve(int fd, uint64_t offset, uint64_t length)
{
	(void)fd, (void)offset, (void)length;
}

void portable_start_writeback(int fd, uint64_t offset, uint64_t length)
{
	(void)fd, (void)offset, (void)length;
}

bool portable_is_fuse(const char *path)
{
	(void)path;
	return false;
}

uint64_t portable_mapped_bytes(void)
{
	return 0;
}

void portable_limit_arenas(int count)
{
	(void)count;
}

void portable_map_apart(int bytes)
{
	(void)bytes;
}

void portable_default_stack(size_t bytes)
{
	(void)bytes;
}

#endif

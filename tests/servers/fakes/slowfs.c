/*
 * Usage: slowfs BACKING MOUNT LOG MICROSECONDS
 *
 * Shows a directory as a Databricks cluster shows its storage. Every call takes a while, and adds
 * a line "CALL PATH" to the log. There are no links, renames, modes or settable times, a directory
 * cannot be flushed, and a file is written only from its start to its end. Nothing can be looked up
 * below a directory that is called "denied", "throttled" or "unreachable".
 *
 * As in goofys, only a write renews a file's time, and below a directory called "frozen" nothing
 * does. As in Mountpoint for S3, every directory has two links.
 *
 * Below one that is called "folding" it is a memory stick instead: it ignores case, and renames.
 */
#define FUSE_USE_VERSION 31

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static int backing, log_fd;
static useconds_t delay;

#define FOLDING "/folding/"

/* Gives each name the spelling that it was created with. */
static const char *unfold(const char *path)
{
	static _Thread_local char real[PATH_MAX];
	snprintf(real, sizeof(real), "%s", path);
	for (char *slash = strstr(real, FOLDING) + strlen(FOLDING) - 1; slash;
	     slash = strchr(slash + 1, '/')) {
		size_t length = strcspn(slash + 1, "/");
		*slash = '\0';
		DIR *dir = fdopendir(openat(backing, real + 1, O_RDONLY | O_DIRECTORY));
		*slash = '/';
		for (struct dirent *entry; dir && (entry = readdir(dir));)
			if (strlen(entry->d_name) == length &&
			    !strncasecmp(entry->d_name, slash + 1, length))
				memcpy(slash + 1, entry->d_name, length);
		if (dir)
			closedir(dir);
	}
	return real;
}

/* Returns the path relative to the backing directory. An open file may have lost its path. */
static const char *called(const char *call, const char *path)
{
	dprintf(log_fd, "%s %s\n", call, path ? path : "-");
	usleep(delay);
	if (path && strstr(path, FOLDING))
		path = unfold(path);
	return path && path[1] ? path + 1 : ".";
}

static int result(ssize_t status)
{
	return status < 0 ? -errno : (int)status;
}

static int refuse(const char *call, const char *path, int number)
{
	called(call, path);
	return -number;
}

static int fault_at(const char *path)
{
	if (strstr(path, "/denied/"))
		return EACCES;
	if (strstr(path, "/throttled/"))
		return EAGAIN;
	return strstr(path, "/unreachable/") ? ENOTCONN : 0;
}

static int slow_getattr(const char *path, struct stat *status, struct fuse_file_info *file)
{
	if (path && fault_at(path))
		return refuse("stat", path, fault_at(path));
	const char *name = called("stat", path);
	int failure = result(file ? fstat((int)file->fh, status)
				  : fstatat(backing, name, status, AT_SYMLINK_NOFOLLOW));
	status->st_mode |= 0777;
	if (S_ISDIR(status->st_mode))
		status->st_nlink = 2;
	if (path && strstr(path, "/frozen/"))
		status->st_mtim = (struct timespec){ 1 };
	return failure;
}

static int slow_readdir(const char *path, void *entries, fuse_fill_dir_t fill, off_t offset,
			struct fuse_file_info *file, enum fuse_readdir_flags flags)
{
	(void)offset, (void)file, (void)flags;
	int fd = openat(backing, called("readdir", path), O_RDONLY | O_DIRECTORY);
	if (fd < 0)
		return -errno;
	DIR *dir = fdopendir(fd);
	/* Without the kind of each entry, a careless reader is tempted to stat them all. */
	for (struct dirent *entry; (entry = readdir(dir));)
		fill(entries, entry->d_name, NULL, 0, 0);
	return result(closedir(dir));
}

static int slow_open(const char *path, struct fuse_file_info *file)
{
	int flags = file->flags;
	const char *name = called("open", path);
	if ((flags & O_ACCMODE) != O_RDONLY && !(flags & (O_CREAT | O_TRUNC)))
		return -EOPNOTSUPP;
	struct stat status;
	if (fstatat(backing, name, &status, 0) == 0 && !status.st_size)
		flags &= ~O_TRUNC;
	int fd = result(openat(backing, name, flags, 0666));
	file->fh = (uint64_t)fd;
	return fd < 0 ? fd : 0;
}

static int slow_create(const char *path, mode_t mode, struct fuse_file_info *file)
{
	(void)mode;
	return slow_open(path, file);
}

static int slow_read(const char *path, char *data, size_t size, off_t offset,
		     struct fuse_file_info *file)
{
	called("read", path);
	return result(pread((int)file->fh, data, size, offset));
}

static int slow_write(const char *path, const char *data, size_t size, off_t offset,
		      struct fuse_file_info *file)
{
	called("write", path);
	if (offset != lseek((int)file->fh, 0, SEEK_CUR))
		return -EOPNOTSUPP;
	return result(write((int)file->fh, data, size));
}

static int slow_release(const char *path, struct fuse_file_info *file)
{
	(void)path;
	return result(close((int)file->fh));
}

static int slow_mkdir(const char *path, mode_t mode)
{
	return result(mkdirat(backing, called("mkdir", path), mode));
}

static int slow_unlink(const char *path)
{
	return result(unlinkat(backing, called("unlink", path), 0));
}

static int slow_rmdir(const char *path)
{
	return result(unlinkat(backing, called("rmdir", path), AT_REMOVEDIR));
}

static int no_link(const char *from, const char *to)
{
	(void)from;
	return refuse("link", to, ENOSYS);
}

static int no_rename(const char *from, const char *to, unsigned flags)
{
	if (!strstr(from, FOLDING) || flags)
		return refuse("rename", from, flags ? EINVAL : ENOSYS);
	char old[PATH_MAX];
	snprintf(old, sizeof(old), "%s", called("rename", from));
	return result(renameat(backing, old, backing, unfold(to) + 1));
}

static int no_chmod(const char *path, mode_t mode, struct fuse_file_info *file)
{
	(void)mode, (void)file;
	return refuse("chmod", path, EPERM);
}

static int no_utimens(const char *path, const struct timespec times[2], struct fuse_file_info *file)
{
	(void)times, (void)file;
	return refuse("utimens", path, EOPNOTSUPP);
}

static int no_fsyncdir(const char *path, int data_only, struct fuse_file_info *file)
{
	(void)data_only, (void)file;
	return refuse("fsyncdir", path, EINVAL);
}

/* The kernel keeps no attributes, so every stat is counted. */
static void *slow_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
	connection->want &= ~(unsigned)(FUSE_CAP_READDIRPLUS | FUSE_CAP_AUTO_INVAL_DATA);
	config->attr_timeout = 0;
	config->hard_remove = 1;
	return NULL;
}

static const struct fuse_operations operations = {
	.init = slow_init,
	.getattr = slow_getattr,
	.readdir = slow_readdir,
	.open = slow_open,
	.create = slow_create,
	.read = slow_read,
	.write = slow_write,
	.release = slow_release,
	.mkdir = slow_mkdir,
	.unlink = slow_unlink,
	.rmdir = slow_rmdir,
	.link = no_link,
	.symlink = no_link,
	.rename = no_rename,
	.chmod = no_chmod,
	.utimens = no_utimens,
	.fsyncdir = no_fsyncdir,
};

int main(int argc, char **argv)
{
	if (argc != 5) {
		fputs("usage: slowfs BACKING MOUNT LOG MICROSECONDS\n", stderr);
		return 2;
	}
	backing = open(argv[1], O_RDONLY | O_DIRECTORY);
	log_fd = open(argv[3], O_WRONLY | O_CREAT | O_APPEND, 0666);
	delay = (useconds_t)strtoul(argv[4], NULL, 10);
	if (backing < 0 || log_fd < 0) {
		perror("slowfs");
		return 1;
	}
	char *fuse_argv[] = { argv[0], "-f", argv[2], NULL };
	return fuse_main(3, fuse_argv, &operations, NULL);
}

/* Copying by hard link, where nobody could tell that from a copy of the bytes. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/access.h"
#include "base/path.h"
#include "base/report.h"
#include "store/posix/internal.h"

/* Who may read a file. */
struct readers {
	mode_t mode;
	gid_t group;
	struct buffer acl;
};

static void readers_release(struct readers *readers)
{
	buffer_release(&readers->acl);
}

/* What a default ACL makes of a mode is easier to try than to work out. */
static struct error *try_new_file(const char *path, mode_t mode, struct readers *out)
{
	SCOPED(str_drop) char *temp = backend_temp_path(path);
	SCOPED(fd_drop) int fd = open(temp, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_new(ERR_UNSUPPORTED, "cannot create %s", temp);
	out->mode = status.st_mode & 07777;
	access_get_acl(temp, ACL_OF_FILE, &out->acl);
	unlink(temp);
	return NULL;
}

static struct error *readers_of_new_file(const char *path, mode_t mode, struct readers *out)
{
	/* Files come a directory at a time, and few directories have a default ACL. */
	static _Thread_local char last_without_acl[PATH_MAX];
	static _Thread_local gid_t its_group;
	SCOPED(str_drop) char *dir = path_dir(path);
	*out = (struct readers){ mode & ~access_umask(), its_group };
	if (str_equal(dir, last_without_acl))
		return NULL;
	SCOPED(buffer_release) struct buffer inherited = { 0 };
	struct stat status;
	if (stat(dir, &status) != 0) {
		TRY(posix_make_dir(NULL, dir, false));
		if (stat(dir, &status) != 0)
			return error_errno(errno, "cannot find %s", dir);
	}
	out->group = status.st_mode & S_ISGID ? status.st_gid : getegid();
	access_get_acl(dir, ACL_FOR_NEW_FILES, &inherited);
	if (inherited.size)
		return try_new_file(path, mode, out);
	snprintf(last_without_acl, sizeof(last_without_acl), "%s", dir);
	its_group = out->group;
	return NULL;
}

static struct error *cannot_link(const char *path, const char *why)
{
	return error_new(ERR_UNSUPPORTED, "cannot link to %s: %s", path, why);
}

static struct error *set_mode(const char *path, const struct stat *status, mode_t mode)
{
	if ((status->st_mode & 07777) == mode || chmod(path, mode) == 0)
		return NULL;
	return cannot_link(path, "its mode cannot be changed");
}

static struct error *make_like_new_file(const char *path, const struct store_original *from,
					const struct stat *status)
{
	SCOPED(readers_release) struct readers wanted = { 0 };
	SCOPED(buffer_release) struct buffer acl = { 0 };
	unsigned withheld = posix_withheld_at(path, from->withheld);
	TRY(readers_of_new_file(path, posix_stored_mode(from->executable, withheld), &wanted));
	if (status->st_gid != wanted.group)
		return cannot_link(from->key, "it has another group");
	if (from->custody == CUSTODY_STAGED) {
		/* A descriptor that is open already can write, whatever the mode. */
		if (status->st_mode & 0222 && access_find_writers(from->key) != WRITERS_NONE)
			return cannot_link(from->key, "it may still be open for writing");
		return set_mode(from->key, status, wanted.mode);
	}
	access_get_acl(from->key, ACL_OF_FILE, &acl);
	if ((status->st_mode & 07777) != wanted.mode || acl.size != wanted.acl.size ||
	    (acl.size && memcmp(acl.data, wanted.acl.data, acl.size) != 0))
		return cannot_link(from->key, "it has other permissions");
	return NULL;
}

/* A write through either name would change both, so a stored file is read-only. */
static struct error *prepare_original(const char *path, const struct store_original *from,
				      const struct stat *status)
{
	if (from->custody == CUSTODY_MOVED)
		return set_mode(from->key, status,
				status->st_mode & 0555 & ~store_withheld_if(from->withheld, true));
	if (from->custody != CUSTODY_BORROWED)
		return make_like_new_file(path, from, status);
	if (access_find_writers(from->key) == WRITERS_SOME)
		return error_hint(error_new(ERR_CONFLICT, "%s is open for writing", from->key),
				  "stop the program that writes it first");
	return NULL;
}

static int link_over(const char *from, const char *to)
{
	SCOPED(str_drop) char *temp = backend_temp_path(to);
	if (link(from, temp) != 0)
		return -1;
	int status = rename(temp, to), saved_errno = errno;
	/* Between two names of one file, rename() succeeds and leaves both. */
	unlink(temp);
	errno = saved_errno;
	return status;
}

static struct error *link_file(const char *from, const char *to)
{
	int status = link(from, to);
	if (status != 0 && errno == ENOENT) {
		SCOPED(str_drop) char *dir = path_dir(to);
		TRY(posix_make_dir(NULL, dir, false));
		status = link(from, to);
	}
	if (status == 0 || (errno == EEXIST && link_over(from, to) == 0))
		return NULL;
	bool cannot = posix_lacks(errno) || errno == EXDEV || errno == EMLINK;
	struct error *err = error_errno(errno, "cannot link %s to %s", from, to);
	return cannot ? error_recast(err, err->kind, ERR_UNSUPPORTED) : err;
}

struct error *posix_link(struct backend *backend, const char *path, struct backend *origin,
			 const struct store_original *from, struct stamp *out)
{
	(void)backend, (void)origin;
	report_request("link %s %s", from->key, path);
	struct stat status;
	if (lstat(from->key, &status) != 0)
		return error_errno(errno, "cannot find %s", from->key);
	struct store_info info = posix_info(&status);
	if (info.kind != STORE_FILE)
		return cannot_link(from->key, "it is not a plain file");
	if (info.size != from->size || (from->stamp && !str_equal(from->stamp, info.stamp.text)))
		return error_new(ERR_CHANGED, "%s has changed", from->key);
	TRY(prepare_original(path, from, &status));
	*out = info.stamp;
	return link_file(from->key, path);
}

bool posix_is_being_written(struct backend *backend, const char *path)
{
	return backend->traits.local && access_find_writers(path) == WRITERS_SOME;
}

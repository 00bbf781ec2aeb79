/* What the results of stat() and the values of errno mean to a store, and flushing a path. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/portable.h"
#include "store/posix/internal.h"

static uint64_t signature_of(const struct stat *status)
{
	const int64_t facts[] = { (int64_t)status->st_ino, status->st_size,
				  status->st_mtim.tv_sec,  status->st_mtim.tv_nsec,
				  status->st_ctim.tv_sec,  status->st_ctim.tv_nsec };
	return hash_short(facts, sizeof(facts));
}

struct store_info posix_info(const struct stat *status)
{
	struct store_info info = {
		.modified = status->st_mtim.tv_sec * SECOND + status->st_mtim.tv_nsec / 1000000,
		.withheld = store_withheld_in_group(
			store_withheld_by(status->st_mode, S_ISDIR(status->st_mode)),
			status->st_gid),
		.owner = status->st_uid,
		.group = status->st_gid,
		.passes_group_on = status->st_mode & S_ISGID,
		/* A whole second is the sign of a file system that keeps no finer times. */
		.changed = status->st_ctim.tv_sec * SECOND +
			   GREATER(status->st_ctim.tv_nsec / 1000000, status->st_ctim.tv_nsec > 0),
		.device = (uint64_t)status->st_dev,
	};
	if (S_ISDIR(status->st_mode)) {
		info.kind = STORE_DIR;
	} else if (S_ISREG(status->st_mode)) {
		info.size = (uint64_t)status->st_size;
		info.executable = status->st_mode & S_IXUSR;
		info.signature = signature_of(status);
		info.hardlinked = status->st_nlink > 1;
		info.file_id = status->st_ino ^ (uint64_t)status->st_dev << 48;
		stamp_set(&info.stamp, "%lld.%09ld", (long long)status->st_mtim.tv_sec,
			  status->st_mtim.tv_nsec);
	} else {
		info.kind = STORE_SPECIAL;
		info.problem = S_ISFIFO(status->st_mode)   ? "a named pipe"
			       : S_ISSOCK(status->st_mode) ? "a socket"
							   : "a device";
	}
	return info;
}

/* A mount that keeps no modes shows every file as rwxrwxrwx. */
struct store_info posix_describe(const struct backend *backend, const struct stat *status,
				 bool acl_bars_group)
{
	struct store_info info = posix_info(status);
	info.acl_bars_group = acl_bars_group;
	if (acl_bars_group)
		info.withheld = WITHHELD_FROM_ALL;
	if (!backend->traits.local && (status->st_mode & 0777) == 0777)
		info.executable = false;
	return info;
}

mode_t posix_stored_mode(bool executable, unsigned withheld)
{
	return (executable ? 0555U : 0444U) & ~withheld;
}

bool posix_lacks(int number)
{
	return number == ENOSYS || number == ENOTSUP || number == EINVAL || number == EPERM;
}

/* A whole export can go stale too, and that must not pass for an empty directory. */
int posix_unstale(int number, const char *path)
{
	struct stat status;
	return number == ESTALE && lstat(path, &status) != 0 && errno == ENOENT ? ENOENT : number;
}

struct error *posix_sync(const char *path)
{
	SCOPED(fd_drop) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 && (portable_sync(fd) == 0 || posix_lacks(errno)))
		return NULL;
	return error_errno(posix_unstale(errno, path), "cannot flush %s", path);
}

/* A directory may let us add to it but not read it, and then it cannot be flushed. */
struct error *posix_sync_parent(const char *path)
{
	SCOPED(str_drop) char *dir = path_dir(path);
	return error_ignore(posix_sync(dir), ERR_DENIED);
}

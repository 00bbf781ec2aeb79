#include "base/access.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/stream.h"

#ifdef __linux__
#include <endian.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

/* The headers of Linux have these only from 5.8 and 5.17. */
#ifndef STATX_ATTR_MOUNT_ROOT
#define STATX_ATTR_MOUNT_ROOT 0x2000
#endif
#ifndef CIFS_SUPER_MAGIC
#define CIFS_SUPER_MAGIC 0xFF534D42
#define SMB2_SUPER_MAGIC 0xFE534D42
#endif
#endif

static mode_t process_umask;

static void read_umask(void)
{
	process_umask = umask(077);
	umask(process_umask);
}

mode_t access_umask(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, read_umask);
	return process_umask;
}

static bool is_on_another_device(const char *path)
{
	SCOPED(str_drop) char *dir = path_dir(path);
	struct stat own, parent;
	return lstat(path, &own) == 0 && S_ISDIR(own.st_mode) && stat(dir, &parent) == 0 &&
	       own.st_dev != parent.st_dev;
}

#ifdef __linux__

static struct statx attributes_of(const char *path)
{
	struct statx status;
	return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, 0, &status) == 0 ? status
									   : (struct statx){ 0 };
}

bool access_is_mount(const char *path)
{
	struct statx status = attributes_of(path);
	if (status.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT)
		return status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
	return is_on_another_device(path);
}

bool access_is_frozen(const char *path)
{
	return attributes_of(path).stx_attributes & (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND);
}

bool access_has_sound_times(const char *path)
{
	/*
	 * The two numbers are ZFS and bcachefs, and ext4's is also that of ext2 and ext3. tmpfs is
	 * missing because it lets a program write to a mapped page, and changes no time.
	 */
	static const uint32_t sound[] = {
		EXT4_SUPER_MAGIC,      XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
		OVERLAYFS_SUPER_MAGIC, 0x2fc12fc1,	0xca451a4e
	};
	struct statfs system;
	if (statfs(path, &system) != 0)
		return false;
	for (size_t i = 0; i < COUNT_OF(sound); i++)
		if ((uint32_t)system.f_type == sound[i])
			return true;
	return false;
}

static uint64_t birth_of(const struct statx *status)
{
	return status->stx_mask & STATX_BTIME
		       ? (uint64_t)status->stx_btime.tv_sec * 1000000000 + status->stx_btime.tv_nsec
		       : 0;
}

uint64_t access_identity(const char *path)
{
	struct statx status;
	if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME, &status) != 0)
		return 0;
	return status.stx_ino + birth_of(&status);
}

bool access_dir_birth(const char *path, struct birth *out)
{
	struct statx status;
	if (statx(AT_FDCWD, path, 0, STATX_TYPE | STATX_INO | STATX_BTIME, &status) != 0)
		return false;
	*out = (struct birth){ status.stx_ino, birth_of(&status) };
	return S_ISDIR(status.stx_mode) && out->time;
}

/* The kernel refuses a read lease while there is a writer. Closing the file gives ours up. */
static enum writers find_writers(int fd, uint32_t type)
{
	/* If a writer comes during our lease, the kernel signals us. SIGIO would kill us. */
	if (fcntl(fd, F_SETSIG, SIGURG) != 0)
		return WRITERS_UNKNOWN;
	/* A network file system refuses for reasons of its own, and cannot see other machines. */
	if (type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC)
		return WRITERS_UNKNOWN;
	if (fcntl(fd, F_SETLEASE, F_RDLCK) == 0)
		return WRITERS_NONE;
	return errno == EAGAIN ? WRITERS_SOME : WRITERS_UNKNOWN;
}

static int open_with_type(const char *path, uint32_t *type)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct statfs system;
	*type = fd >= 0 && fstatfs(fd, &system) == 0 ? (uint32_t)system.f_type : 0;
	return fd;
}

enum writers access_find_writers(const char *path)
{
	uint32_t type;
	SCOPED(fd_drop) int fd = open_with_type(path, &type);
	return type ? find_writers(fd, type) : WRITERS_UNKNOWN;
}

/*
 * Linux stamps only the first write to a mapped page, until that page has been written to disk.
 * Asking where a file lies on disk has its pages written, and costs less than fdatasync(). That
 * also works through an overlay, where it fails if a tmpfs lies beneath.
 */
static bool write_pages_back(int fd, bool is_overlay)
{
	struct fiemap map = { .fm_length = 1, .fm_flags = FIEMAP_FLAG_SYNC };
	/* A write() is stamped when it begins. This seek waits for one that is under way. */
	lseek(fd, 0, SEEK_DATA);
	return ioctl(fd, FS_IOC_FIEMAP, &map) == 0 || (!is_overlay && fdatasync(fd) == 0);
}

bool access_make_writes_show(const char *path)
{
	uint32_t type;
	SCOPED(fd_drop) int fd = open_with_type(path, &type);
	if (!type)
		return false;
	enum writers writers = find_writers(fd, type);
	/* On an overlay, a lease overlooks a program that has closed the file but has it mapped. */
	bool is_overlay = type == OVERLAYFS_SUPER_MAGIC;
	if (writers == WRITERS_NONE && !is_overlay)
		return true;
	/* Give the lease up, or it would hold up a new writer while the disk is busy. */
	fcntl(fd, F_SETLEASE, F_UNLCK);
	return writers != WRITERS_SOME && write_pages_back(fd, is_overlay);
}

static const char *const acl_names[] = { "system.posix_acl_access", "system.posix_acl_default" };

void access_get_attribute(const char *path, const char *name, struct buffer *out)
{
	ssize_t size = getxattr(path, name, NULL, 0);
	if (size <= 0)
		return;
	buffer_reserve(out, (size_t)size);
	size = getxattr(path, name, out->data, (size_t)size);
	buffer_truncate(out, (size_t)GREATER(size, 0));
}

bool access_set_attribute(const char *path, const char *name, const char *text)
{
	return (text ? setxattr(path, name, text, strlen(text), 0) : removexattr(path, name)) == 0;
}

void access_get_acl(const char *path, enum acl_kind kind, struct buffer *out)
{
	access_get_attribute(path, acl_names[kind], out);
}

bool access_acl_bars_group(const char *path, mode_t mode, unsigned needed)
{
	SCOPED(buffer_release) struct buffer acl = { 0 };
	struct posix_acl_xattr_entry entry;
	if ((mode >> 3 & needed) == needed && (mode & needed) != needed)
		access_get_acl(path, ACL_OF_FILE, &acl);
	for (size_t at = sizeof(struct posix_acl_xattr_header); at + sizeof(entry) <= acl.size;
	     at += sizeof(entry)) {
		memcpy(&entry, acl.data + at, sizeof(entry));
		unsigned tag = le16toh(entry.e_tag);
		if ((tag == ACL_GROUP_OBJ || tag == ACL_USER) &&
		    (le16toh(entry.e_perm) & needed) != needed)
			return true;
	}
	return false;
}

bool access_copy_acl(const char *from, const char *to, enum acl_kind kind)
{
	SCOPED(buffer_release) struct buffer acl = { 0 };
	access_get_acl(from, kind, &acl);
	if (acl.size)
		return setxattr(to, acl_names[kind], acl.data, acl.size, 0) == 0;
	return removexattr(to, acl_names[kind]) == 0 || errno == ENODATA || errno == ENOTSUP;
}

#else

bool access_is_mount(const char *path)
{
	return is_on_another_device(path);
}

bool access_is_frozen(const char *path)
{
	(void)path;
	return false;
}

bool access_has_sound_times(const char *path)
{
	(void)path;
	return false;
}

uint64_t access_identity(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 ? status.st_ino : 0;
}

bool access_dir_birth(const char *path, struct birth *out)
{
	(void)path, (void)out;
	return false;
}

enum writers access_find_writers(const char *path)
{
	(void)path;
	return WRITERS_UNKNOWN;
}

bool access_make_writes_show(const char *path)
{
	(void)path;
	return false;
}

void access_get_attribute(const char *path, const char *name, struct buffer *out)
{
	(void)path, (void)name, (void)out;
}

bool access_set_attribute(const char *path, const char *name, const char *text)
{
	(void)path, (void)name, (void)text;
	return false;
}

void access_get_acl(const char *path, enum acl_kind kind, struct buffer *out)
{
	(void)path, (void)kind, (void)out;
}

bool access_acl_bars_group(const char *path, mode_t mode, unsigned needed)
{
	(void)path, (void)mode, (void)needed;
	return false;
}

bool access_copy_acl(const char *from, const char *to, enum acl_kind kind)
{
	(void)from, (void)to, (void)kind;
	return true;
}

#endif

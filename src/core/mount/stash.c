#include "core/mount/stash.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/portable.h"
#include "base/report.h"

/* The entries have a folder of their own, so that no file of the user's is ever taken for one. */
#define ENTRIES_DIR "dsver-blocks"
/* Holds the space that the entries take, and is the lock under which they change. */
#define USAGE_FILE "usage"
#define NAME_LENGTH 40
#define LARGEST_ENTRY (32 * MIB)
#define DISK_BLOCK (4 * KIB)
#define SPACE_IN_DIRECTORY 128
#define MOST_VICTIMS ((size_t)32768)
#define PROTECTED_SECONDS (24 * 60 * 60)
#define SCANS_APART (10 * MINUTE)

struct name {
	char text[NAME_LENGTH + 1];
};

struct stash {
	char *path;
	int dir, usage_file;
	uint64_t limit;
	struct timespec opened; /* by the clock of the stash's file system */

	pthread_mutex_t lock;
	uint64_t usage; /* valid under the lock */
	bool has_counted, has_warned;
	int64_t next_scan;
	/* The entries to drop next, the oldest last. */
	struct victim {
		struct name name;
		struct timespec used;
	} * items;
	size_t count, capacity;
};

static struct name name_of(struct sha256 key)
{
	struct name name;
	str_hex(key.bytes, NAME_LENGTH / 2, name.text);
	return name;
}

/* It covers the key, so an entry under another's name fails too. */
static struct hash checksum_of(struct sha256 key, struct span bytes)
{
	struct {
		struct sha256 key;
		struct hash bytes;
	} both = { key, hash_of(bytes.data, bytes.size) };
	return hash_of(&both, sizeof(both));
}

static uint64_t space_for(uint64_t size)
{
	return (size + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK + SPACE_IN_DIRECTORY;
}

static int compare_times(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? (a.tv_sec > b.tv_sec) - (a.tv_sec < b.tv_sec)
				    : (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

static int compare_victims(const void *a, const void *b)
{
	return compare_times(((const struct victim *)b)->used, ((const struct victim *)a)->used);
}

static bool may_go(const struct stash *stash, const struct stat *entry)
{
	return stash->usage > stash->limit || compare_times(entry->st_mtim, stash->opened) < 0 ||
	       entry->st_mtime < time(NULL) - PROTECTED_SECONDS;
}

static void keep_oldest_victims(struct stash *stash)
{
	ARRAY_SORT(stash, compare_victims);
	if (stash->count <= MOST_VICTIMS)
		return;
	memmove(stash->items, stash->items + stash->count - MOST_VICTIMS,
		MOST_VICTIMS * sizeof(*stash->items));
	stash->count = MOST_VICTIMS;
}

/* Counts the entries anew, since a crash or the user may have changed them, and picks victims. */
static void scan(struct stash *stash)
{
	SCOPED(fd_drop) int fd = openat(stash->dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	stash->count = 0;
	if (!dir)
		return;
	fd = -1;
	stash->usage = 0;
	for (const struct dirent *found; (found = readdir(dir));) {
		struct stat entry;
		if (strlen(found->d_name) != NAME_LENGTH ||
		    fstatat(stash->dir, found->d_name, &entry, AT_SYMLINK_NOFOLLOW) != 0)
			continue;
		stash->usage += space_for((uint64_t)entry.st_size);
		struct victim victim = { .used = entry.st_mtim };
		memcpy(victim.name.text, found->d_name, NAME_LENGTH);
		ARRAY_PUSH(stash, victim);
		if (stash->count == 2 * MOST_VICTIMS)
			keep_oldest_victims(stash);
	}
	closedir(dir);
	keep_oldest_victims(stash);
	stash->has_counted = true;
}

static bool remove_entry(struct stash *stash, const struct name *name, bool even_if_in_use)
{
	struct stat entry;
	if (fstatat(stash->dir, name->text, &entry, AT_SYMLINK_NOFOLLOW) != 0 ||
	    !(even_if_in_use || may_go(stash, &entry)) || unlinkat(stash->dir, name->text, 0) != 0)
		return false;
	stash->usage -= LESSER(stash->usage, space_for((uint64_t)entry.st_size));
	return true;
}

static bool make_room(struct stash *stash, uint64_t space)
{
	bool is_scan_fruitless = false;
	while (stash->usage + space > stash->limit) {
		if (stash->count) {
			if (remove_entry(stash, &stash->items[--stash->count].name, false))
				is_scan_fruitless = false;
		} else if (is_scan_fruitless) {
			stash->next_scan = clock_elapsed() + SCANS_APART;
			return false;
		} else if (clock_elapsed() < stash->next_scan) {
			return false;
		} else {
			scan(stash);
			is_scan_fruitless = true;
		}
	}
	return true;
}

static void lock(struct stash *stash)
{
	pthread_mutex_lock(&stash->lock);
	while (flock(stash->usage_file, LOCK_EX) != 0 && errno == EINTR)
		continue;
	if (pread(stash->usage_file, &stash->usage, sizeof(stash->usage), 0) !=
	    sizeof(stash->usage))
		scan(stash);
}

static bool write_usage(const struct stash *stash)
{
	return pwrite(stash->usage_file, &stash->usage, sizeof(stash->usage), 0) ==
	       sizeof(stash->usage);
}

static void unlock(struct stash *stash)
{
	write_usage(stash);
	flock(stash->usage_file, LOCK_UN);
	pthread_mutex_unlock(&stash->lock);
}

static struct error *open_own_dir(const char *path, int *out)
{
	if (mkdir(path, 0700) != 0 && errno == ENOENT) {
		SCOPED(str_drop) char *parent = path_dir(path);
		SCOPED(fd_drop) int fd = -1;
		TRY(open_own_dir(parent, &fd));
		mkdir(path, 0700);
	}
	int why_not_made = errno;
	struct stat dir;
	*out = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*out < 0 || fstat(*out, &dir) != 0)
		return error_errno(errno == ENOENT ? why_not_made : errno,
				   "cannot use %s for the cache", path);
	if (dir.st_uid == geteuid() && !(dir.st_mode & 022))
		return NULL;
	return error_hint(
		error_new(ERR_DENIED, "cannot use %s for the cache: others can write to it", path),
		"name a new directory, which dsver makes for you alone");
}

static struct error *open_files(struct stash *stash, const char *dir)
{
	SCOPED(fd_drop) int outer = -1;
	TRY(path_absolute(dir, &stash->path));
	TRY(open_own_dir(stash->path, &outer));
	SCOPED(str_drop) char *entries = path_join(stash->path, ENTRIES_DIR);
	TRY(open_own_dir(entries, &stash->dir));
	stash->usage_file =
		openat(stash->dir, USAGE_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	struct stat usage;
	if (stash->usage_file < 0 || fchmod(stash->dir, 0700) != 0 ||
	    futimens(stash->usage_file, NULL) != 0 || fstat(stash->usage_file, &usage) != 0)
		return error_errno(errno, "cannot use %s for the cache", stash->path);
	stash->opened = usage.st_mtim;
	return NULL;
}

struct error *stash_open(const char *dir, uint64_t limit, struct stash **out)
{
	SCOPED(stash_drop) struct stash *stash = NEW(struct stash);
	*stash = (struct stash){ NULL, -1, -1, limit, .lock = PTHREAD_MUTEX_INITIALIZER };
	TRY(open_files(stash, dir));
	/* An earlier mount may have had a higher limit. */
	lock(stash);
	make_room(stash, 0);
	unlock(stash);
	*out = TAKE(stash);
	return NULL;
}

void stash_free(struct stash *stash)
{
	fd_drop(&stash->dir);
	fd_drop(&stash->usage_file);
	free(stash->items);
	free(stash->path);
	free(stash);
}

bool stash_get(struct stash *stash, struct sha256 key, struct buffer *out)
{
	if (!stash)
		return false;
	struct name name = name_of(key);
	SCOPED(fd_drop) int fd = openat(stash->dir, name.text, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	struct stat entry;
	struct hash checksum;
	if (fd < 0 || fstat(fd, &entry) != 0 || entry.st_size < (off_t)sizeof(checksum) ||
	    entry.st_size > (off_t)LARGEST_ENTRY)
		return false;
	size_t size = (size_t)entry.st_size - sizeof(checksum);
	buffer_clear(out);
	buffer_reserve(out, (size_t)entry.st_size);
	if (read(fd, out->data, (size_t)entry.st_size) != entry.st_size)
		return false;
	memcpy(&checksum, out->data + size, sizeof(checksum));
	if (!hash_equal(checksum, checksum_of(key, (struct span){ out->data, size })))
		return false;
	buffer_truncate(out, size);
	futimens(fd, NULL);
	return true;
}

/* The space is counted first, so that a kill can only leave too much counted. */
static bool write_entry(struct stash *stash, const struct name *name, struct span bytes,
			struct hash checksum)
{
	uint64_t space = space_for(bytes.size + sizeof(checksum));
	if (space > stash->limit || !make_room(stash, space))
		return true;
	stash->usage += space;
	SCOPED(fd_drop)
	int fd = write_usage(stash) ? openat(stash->dir, name->text,
					     O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
				    : -1;
	if (fd >= 0 && fd_write_all(fd, bytes.data, bytes.size) == 0 &&
	    fd_write_all(fd, &checksum, sizeof(checksum)) == 0)
		return true;
	int cause = errno;
	unlinkat(stash->dir, name->text, 0);
	stash->usage -= space;
	errno = cause;
	return false;
}

void stash_put(struct stash *stash, struct sha256 key, struct span bytes)
{
	if (!stash || bytes.size + sizeof(struct hash) > LARGEST_ENTRY)
		return;
	struct name name = name_of(key);
	struct hash checksum = checksum_of(key, bytes);
	lock(stash);
	if (!stash->has_counted)
		scan(stash);
	remove_entry(stash, &name, true);
	if (!write_entry(stash, &name, bytes, checksum) && !stash->has_warned) {
		SCOPED(error_drop)
		struct error *err = error_errno(errno, "cannot add to the cache %s", stash->path);
		report_warning("%s", err->message);
		stash->has_warned = true;
	}
	unlock(stash);
}

void stash_remove(struct stash *stash, struct sha256 key)
{
	if (!stash)
		return;
	struct name name = name_of(key);
	lock(stash);
	remove_entry(stash, &name, true);
	unlock(stash);
}

/*
 * Walking a tree, through its symbolic links. Most of the time goes to one stat() for each entry,
 * so several directories are read at once, while the caller's thread visits the ones before.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

#include "base/path.h"
#include "base/pool.h"
#include "base/report.h"
#include "store/posix/internal.h"

/* Enough work to be worth starting threads for, and little enough to hold in memory. */
#define DIRS_AT_ONCE 32
#define LARGE_DIR 1024
#define MOST_THREADS 16

DEFINE_DROP(dir_drop, DIR, closedir)

struct entry {
	const char *name; /* in its directory's `names` */
	int failure;	  /* an errno value, or 0 */
	bool is_link, acl_bars_group;
	uint8_t withheld_on_way; /* to the target of a link */
	const char *problem;	 /* of a link, which then has no status */
	struct stat status;
};

struct dir {
	char *name;    /* below the top */
	size_t parent; /* its place in the walk; the top is its own */
	dev_t device;
	ino_t inode;
	bool symlinked;

	/* From when it is read until it has been visited. */
	struct entry *items;
	size_t count;
	struct buffer names;
};

/* Each directory that was found, in the order in which they are read. */
struct walk {
	const struct backend *backend;
	const char *top;
	unsigned width;
	struct dir **items;
	size_t count, capacity;

	/* The directories that are being read. The visitor may meanwhile move `items`. */
	struct dir *batch[DIRS_AT_ONCE];
	size_t batch_size;
	struct async reading;
};

static void forget_entries(struct dir *dir)
{
	free(TAKE(dir->items));
	buffer_release(&dir->names);
}

static void walk_release(struct walk *walk)
{
	error_free(async_wait(&walk->reading));
	for (size_t i = 0; i < walk->count; i++) {
		forget_entries(walk->items[i]);
		free(walk->items[i]->name);
		free(walk->items[i]);
	}
	free(walk->items);
}

/* What has vanished since its directory was read is passed over. */
static struct error *cannot_read(int number, const char *path)
{
	number = posix_unstale(number, path);
	return number == ENOENT || number == ENOTDIR ? NULL
						     : error_errno(number, "cannot read %s", path);
}

struct open_dir {
	struct dir *dir;
	const char *path;
	int fd;
};

static void follow_link(const struct open_dir *open, const char *name, struct entry *entry)
{
	SCOPED(str_drop) char *link = path_join(open->path, name);
	if (fstatat(open->fd, name, &entry->status, 0) == 0)
		entry->withheld_on_way = posix_withheld_on_way(link);
	else if (errno == EACCES)
		entry->failure = errno;
	else
		entry->problem = errno == ELOOP ? "a loop of links" : "a link that leads nowhere";
}

static struct error *look_at(size_t index, void *arg)
{
	const struct open_dir *open = arg;
	struct entry *entry = &open->dir->items[index];
	const char *name = entry->name;
	if (fstatat(open->fd, name, &entry->status, AT_SYMLINK_NOFOLLOW) != 0) {
		entry->failure = errno;
		return NULL;
	}
	entry->is_link = S_ISLNK(entry->status.st_mode);
	if (entry->is_link)
		follow_link(open, name, entry);
	entry->acl_bars_group = posix_acl_bars_group(open->path, name, &entry->status);
	return NULL;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct entry *)a)->name, ((const struct entry *)b)->name);
}

/* Sorting here, in many threads and within the CPU's cache, spares the caller most of its sort. */
static void make_entries(struct dir *dir)
{
	size_t leading = 0;
	const char *name = dir->names.data;
	dir->items = memory_zeroed(dir->count, sizeof(*dir->items));
	for (size_t i = 0; i < dir->count; i++, name += strlen(name) + 1) {
		dir->items[i].name = name;
		if (str_equal(name, STORE_LEADING_NAME)) {
			dir->items[i].name = dir->items[0].name;
			dir->items[0].name = name;
			leading = 1;
		}
	}
	qsort(dir->items + leading, dir->count - leading, sizeof(*dir->items), compare_names);
}

static struct error *read_dir(size_t index, void *arg)
{
	const struct walk *walk = arg;
	struct dir *dir = walk->batch[index];
	SCOPED(str_drop) char *path = path_join(walk->top, dir->name);
	SCOPED(dir_drop) DIR *stream = opendir(path);
	if (!stream)
		return cannot_read(errno, path);
	for (const struct dirent *found; errno = 0, found = readdir(stream);) {
		if (str_equal(found->d_name, ".") || str_equal(found->d_name, ".."))
			continue;
		buffer_add(&dir->names, found->d_name, strlen(found->d_name) + 1);
		dir->count++;
	}
	if (errno)
		TRY(cannot_read(errno, path));
	make_entries(dir);
	return pool_for(dir->count, dir->count > LARGE_DIR ? walk->width : 1, look_at,
			&(struct open_dir){ dir, path, dirfd(stream) });
}

static struct error *read_batch(void *arg)
{
	struct walk *walk = arg;
	return pool_for(walk->batch_size, walk->width, read_dir, walk);
}

static void choose_batch(struct walk *walk, size_t first)
{
	walk->batch_size = LESSER(walk->count - first, DIRS_AT_ONCE);
	memcpy(walk->batch, walk->items + first, walk->batch_size * sizeof(struct dir *));
}

static void add_dir(struct walk *walk, struct dir dir)
{
	ARRAY_PUSH(walk, NEW(struct dir));
	*walk->items[walk->count - 1] = dir;
}

static bool lies_above(const struct walk *walk, size_t at, const struct stat *status)
{
	for (;; at = walk->items[at]->parent) {
		if (walk->items[at]->device == status->st_dev &&
		    walk->items[at]->inode == status->st_ino)
			return true;
		if (!at)
			return false;
	}
}

static struct store_info describe(const struct walk *walk, size_t dir, const struct entry *entry)
{
	struct store_info info = { .kind = STORE_SPECIAL, .problem = entry->problem };
	if (!info.problem && S_ISDIR(entry->status.st_mode) &&
	    lies_above(walk, dir, &entry->status))
		info.problem = "a link back to its own directory, which makes a loop";
	if (!info.problem)
		info = posix_describe(walk->backend, &entry->status, entry->acl_bars_group);
	info.withheld |= entry->withheld_on_way;
	info.is_link = entry->is_link;
	info.symlinked = entry->is_link || walk->items[dir]->symlinked;
	return info;
}

static struct error *visit_entry(struct walk *walk, size_t dir, const struct entry *entry,
				 store_visit_fn *visit, void *arg)
{
	SCOPED(str_drop)
	char *name = path_join(walk->items[dir]->name, entry->name);
	if (entry->failure) {
		SCOPED(str_drop) char *path = path_join(walk->top, name);
		return cannot_read(entry->failure, path);
	}
	struct store_info info = describe(walk, dir, entry);
	struct error *err = visit(name, &info, arg);
	if (!err && info.kind == STORE_DIR)
		add_dir(walk, (struct dir){ TAKE(name), dir, entry->status.st_dev,
					    entry->status.st_ino, info.symlinked });
	return error_ignore(err, ERR_SKIP);
}

struct error *posix_walk(struct backend *backend, const char *path, const char *after,
			 store_visit_fn *visit, void *arg)
{
	(void)after;
	report_request("walk %s", path);
	SCOPED(walk_release)
	struct walk walk = { backend, path, pool_busy_width(MOST_THREADS, !backend->traits.local) };
	struct stat top;
	if (stat(path, &top) != 0)
		return cannot_read(errno, path);
	add_dir(&walk, (struct dir){ str_copy(""), 0, top.st_dev, top.st_ino });
	for (size_t dir = 0, read = 0; dir < walk.count;) {
		if (walk.batch_size) {
			TRY(async_wait(&walk.reading));
		} else {
			choose_batch(&walk, read);
			TRY(read_batch(&walk));
		}
		read += walk.batch_size;
		choose_batch(&walk, read);
		if (walk.batch_size)
			async_start(&walk.reading, read_batch, &walk);
		for (; dir < read; dir++) {
			for (size_t i = 0; i < walk.items[dir]->count; i++)
				TRY(visit_entry(&walk, dir, &walk.items[dir]->items[i], visit,
						arg));
			forget_entries(walk.items[dir]);
		}
	}
	return NULL;
}

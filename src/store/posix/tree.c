/* Directories: listing, making, removing and flushing them. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <unistd.h>

#include "base/access.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "base/portable.h"
#include "base/report.h"
#include "store/posix/internal.h"

/* For up to so many entries, an fsync() for each is faster than flushing the whole file system. */
#define SINGLE_SYNCS 32

DEFINE_DROP(dir_drop, DIR, closedir)
DEFINE_DROP(fts_drop, FTS, fts_close)

struct error *posix_list(struct backend *backend, const char *path, struct store_query *query,
			 store_visit_fn *visit, void *arg)
{
	report_request("list %s", path);
	SCOPED(dir_drop) DIR *dir = opendir(path);
	if (!dir)
		return error_errno(posix_unstale(errno, path), "cannot list %s", path);
	struct store_info info = { 0 };
	for (struct dirent *entry; errno = 0, entry = readdir(dir);) {
		struct stat status;
		if (!query->details)
			info.kind = entry->d_type == DT_DIR   ? STORE_DIR
				    : entry->d_type == DT_REG ? STORE_FILE
							      : STORE_UNKNOWN;
		else if (fstatat(dirfd(dir), entry->d_name, &status, 0) == 0)
			info = posix_describe(backend, &status,
					      posix_acl_bars_group(path, entry->d_name, &status));
		else if (errno == ENOENT || errno == ELOOP)
			continue;
		else
			break;
		TRY(visit(entry->d_name, &info, arg));
	}
	return errno ? error_errno(posix_unstale(errno, path), "cannot list %s", path) : NULL;
}

/* Never FTS_NOSTAT, which trusts a directory's count of links: some mounts always give 2. */
static struct error *tree_open(const char *path, FTS **out)
{
	SCOPED(str_drop) char *root = str_copy(path);
	*out = fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	return *out ? NULL : error_errno(errno, "cannot list %s", path);
}

/* Gives NULL at the end. Passes over what has vanished since its directory was read. */
static struct error *tree_next(FTS *tree, const char *path, FTSENT **out)
{
	for (;;) {
		errno = 0;
		FTSENT *entry = *out = fts_read(tree);
		if (!entry)
			return errno ? error_errno(errno, "cannot list %s", path) : NULL;
		int type = entry->fts_info;
		if (type != FTS_DNR && type != FTS_ERR && type != FTS_NS)
			return NULL;
		int number = posix_unstale(entry->fts_errno, entry->fts_path);
		if (number != ENOENT && number != ENOTDIR)
			return error_errno(number, "cannot read %s", entry->fts_path);
	}
}

static struct error *make_dirs(const char *path, bool durable)
{
	int status = mkdir(path, 0777);
	/* Another process may tidy the parent away again, but a dangling link never heals. */
	for (int tries = 0; status != 0 && errno == ENOENT && tries < 8; tries++) {
		SCOPED(str_drop) char *parent = path_dir(path);
		TRY(make_dirs(parent, durable));
		status = mkdir(path, 0777);
	}
	if (status != 0 && errno != EEXIST)
		return error_errno(errno, "cannot create the directory %s", path);
	/* If it has been tidied away already, whoever needs it will make it again. */
	return durable && status == 0 ? error_ignore(posix_sync_parent(path), ERR_NOT_FOUND) : NULL;
}

struct error *posix_make_dir(struct backend *backend, const char *path, bool durable)
{
	(void)backend;
	report_request("mkdir %s", path);
	return error_recast(make_dirs(path, durable), ERR_NOT_FOUND, ERR_FAILED);
}

struct error *posix_make_private_dir(struct backend *backend, const char *path, unsigned withheld)
{
	SCOPED(str_drop) char *parent = path_dir(path);
	TRY(posix_make_dir(backend, parent, false));
	report_request("mkdir %s", path);
	struct stat status;
	withheld = posix_withheld_at(path, withheld);
	if (mkdir(path, 0777 & ~withheld) == 0)
		return NULL;
	/* A mount may keep no modes, and then there is nothing to withhold. */
	if (errno == EEXIST && stat(path, &status) == 0 &&
	    (!(status.st_mode & withheld) || chmod(path, status.st_mode & 07777 & ~withheld) == 0 ||
	     posix_lacks(errno)))
		return NULL;
	return error_recast(error_errno(errno, "cannot create the directory %s", path),
			    ERR_NOT_FOUND, ERR_FAILED);
}

struct error *posix_open_up_dir(struct backend *backend, const char *path, unsigned withheld)
{
	(void)backend;
	struct stat status;
	mode_t wanted = 0777 & ~access_umask() & ~posix_withheld_at(path, withheld);
	if (stat(path, &status) == 0 &&
	    (chmod(path, (status.st_mode & 07777) | wanted) == 0 || posix_lacks(errno)))
		return NULL;
	return error_errno(errno, "cannot open up the directory %s", path);
}

static struct error *check_no_mount(const FTSENT *entry)
{
	if (entry->fts_level == FTS_ROOTLEVEL || !access_is_mount(entry->fts_path))
		return NULL;
	return error_new(ERR_CONFLICT, "a file system is mounted at %s", entry->fts_path);
}

/* In a sticky directory, only the owner of an entry or of the directory may delete it. */
static bool may_delete(const FTSENT *entry)
{
	const FTSENT *dir = entry->fts_parent;
	uid_t user = geteuid();
	/* Each directory is asked once, and the answer is noted in it. */
	if (!dir->fts_number) {
		SCOPED(str_drop) char *path = path_dir(entry->fts_path);
		entry->fts_parent->fts_number =
			faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) == 0 &&
					!access_is_frozen(path)
				? 1
				: -1;
	}
	return dir->fts_number > 0 && !access_is_frozen(entry->fts_path) &&
	       (!(dir->fts_statp->st_mode & S_ISVTX) || !user || user == dir->fts_statp->st_uid ||
		user == entry->fts_statp->st_uid);
}

struct error *posix_check_removable(struct backend *backend, const char *path)
{
	(void)backend;
	report_request("walk %s", path);
	SCOPED(fts_drop) FTS *tree = NULL;
	TRY(tree_open(path, &tree));
	for (;;) {
		FTSENT *entry;
		TRY(interrupt_check());
		TRY(tree_next(tree, path, &entry));
		if (!entry)
			return NULL;
		if (entry->fts_info == FTS_DP || entry->fts_level == FTS_ROOTLEVEL)
			continue;
		TRY(check_no_mount(entry));
		if (!may_delete(entry))
			return error_errno(EACCES, "%s could not be deleted", entry->fts_path);
	}
}

static struct error *remove_once(const char *path, bool *removed)
{
	SCOPED(fts_drop) FTS *tree = NULL;
	TRY(tree_open(path, &tree));
	for (;;) {
		FTSENT *entry;
		TRY(tree_next(tree, path, &entry));
		if (!entry)
			return NULL;
		if (entry->fts_info == FTS_D) {
			TRY(check_no_mount(entry));
			continue;
		}
		int status = entry->fts_info == FTS_DP ? rmdir(entry->fts_path)
						       : unlink(entry->fts_path);
		if (status != 0 && errno != ENOENT)
			return error_errno(errno, "cannot remove %s", entry->fts_path);
		*removed = true;
	}
}

struct error *posix_remove_tree(struct backend *backend, const char *path)
{
	(void)backend;
	report_request("remove %s", path);
	bool removed = false;
	struct error *err = remove_once(path, &removed);
	/* A writer that does not know yet that it has lost may still be adding files. */
	for (int tries = 0; tries < 8 && error_catch(&err, ERR_CONFLICT); tries++)
		err = remove_once(path, &removed);
	if (err || !removed)
		return err;
	return error_ignore(posix_sync_parent(path), ERR_NOT_FOUND);
}

/* Collects the paths in a tree, and stops when there are more than `limit`. */
static struct error *collect_tree(const char *path, size_t limit, struct strlist *out)
{
	SCOPED(fts_drop) FTS *tree = NULL;
	TRY(tree_open(path, &tree));
	while (out->count <= limit) {
		FTSENT *entry;
		TRY(tree_next(tree, path, &entry));
		if (!entry)
			break;
		if (entry->fts_info != FTS_D)
			strlist_add(out, entry->fts_path);
	}
	return NULL;
}

static struct error *sync_dirs(char *const paths[], size_t count, const char *top)
{
	/* posix_sync_parent() takes a name within the directory, and that name need not exist. */
	SCOPED(strlist_release) struct strlist dirs = { 0 };
	for (size_t i = 0; i < count; i++)
		for (SCOPED(str_drop) char *dir = path_dir(paths[i]);;
		     str_replace(&dir, path_dir(dir))) {
			strlist_take(&dirs, path_join(dir, "entry"));
			if (strlen(dir) <= strlen(top))
				break;
		}
	strlist_sort(&dirs);
	for (size_t i = 0; i < dirs.count; i++)
		TRY(posix_sync_parent(dirs.items[i]));
	return NULL;
}

static struct error *sync_each(char *const paths[], size_t count, const char *top, size_t limit,
			       bool *done)
{
	SCOPED(strlist_release) struct strlist entries = { 0 };
	for (size_t i = 0; i < count && entries.count <= limit; i++)
		TRY(collect_tree(paths[i], limit, &entries));
	*done = entries.count <= limit;
	for (size_t i = 0; *done && i < entries.count; i++)
		TRY(error_ignore(posix_sync(entries.items[i]), ERR_NOT_FOUND));
	return *done ? sync_dirs(paths, count, top) : NULL;
}

struct error *posix_flush(struct backend *backend, char *const paths[], size_t count,
			  const char *top)
{
	/* On a mount, each file was flushed as it was closed. */
	if (!backend->traits.renames)
		return NULL;
	report_request("flush %s", paths[0]);
	bool done;
	TRY(sync_each(paths, count, top, SINGLE_SYNCS, &done));
	if (done)
		return NULL;
	/* Open their directory, since another process may remove any of the paths meanwhile. */
	SCOPED(str_drop) char *dir = path_dir(paths[0]);
	SCOPED(fd_drop) int fd = open(dir, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 && portable_sync_all(fd) == 0)
		return NULL;
	if (!posix_lacks(errno))
		return error_errno(errno, "cannot flush %s", paths[0]);
	return sync_each(paths, count, top, SIZE_MAX, &done);
}

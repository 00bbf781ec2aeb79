/* Writing and touching files. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/path.h"
#include "base/portable.h"
#include "base/report.h"
#include "store/posix/internal.h"
#include "store/posix/overlap.h"

/* For a larger write Linux finds huge pages, which can cost three times as much. */
#define WRITE_SIZE (256 * KIB)
#define WRITEBACK_STEP (8 * MIB)
#define RESERVE_STEP (64 * MIB)
/* Another process may tidy an empty directory away between our making it and using it. */
#define PARENT_TRIES 16

static struct error *make_parent(const char *path, bool durable)
{
	SCOPED(str_drop) char *dir = path_dir(path);
	return posix_make_dir(NULL, dir, durable);
}

/*
 * ERR_NOT_FOUND would pass for a missing dataset, but here it means that something is in the way.
 */
static struct error *cannot_create(const char *path)
{
	return error_recast(error_errno(errno, "cannot create %s", path), ERR_NOT_FOUND,
			    ERR_FAILED);
}

static struct error *create_file(const char *path, int flags, mode_t mode, bool durable, int *fd)
{
	for (int tries = 0;; tries++) {
		*fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | flags, mode);
		if (*fd >= 0)
			return NULL;
		if (errno != ENOENT || tries == PARENT_TRIES)
			return cannot_create(path);
		TRY(make_parent(path, durable));
	}
}

struct file_sink {
	struct sink sink;
	char *path;
	char *temp; /* where a record is written before it gets its name, or NULL */
	struct store_write how;
	bool in_place; /* on a mount, where only closing a file makes it durable */
	int fd;
	uint64_t reserved, written, written_back;
	bool unfinished;
	struct overlap_watch watch;
};

/* Saves ext4 a quarter of a large write's time. It reserves in steps, as the size may be wrong. */
static void reserve_ahead(struct file_sink *file)
{
	uint64_t size = file->how.size;
	if (file->in_place || size == SIZE_UNKNOWN || size < MIB ||
	    file->written < file->reserved || file->written >= size)
		return;
	file->reserved = LESSER(size, file->written + RESERVE_STEP);
	portable_reserve(file->fd, file->written, file->reserved - file->written);
}

static struct error *file_write(struct sink *sink, struct span span)
{
	struct file_sink *file = (struct file_sink *)sink;
	reserve_ahead(file);
	for (size_t at = 0; at < span.size; at += WRITE_SIZE) {
		struct span part = { (const char *)span.data + at,
				     LESSER(span.size - at, WRITE_SIZE) };
		if (fd_write_all(file->fd, part.data, part.size) != 0)
			return error_errno(errno, "cannot write %s", file->path);
		if (file->in_place && file->how.mode == WRITE_REPLACE)
			overlap_note(&file->watch, part);
	}
	file->written += span.size;
	/* The disk works while we read on, and little is left for the flush to wait for. */
	if (!file->how.exported && file->written - file->written_back >= WRITEBACK_STEP) {
		portable_start_writeback(file->fd, file->written_back,
					 file->written - file->written_back);
		file->written_back = file->written;
	}
	return NULL;
}

static struct error *file_close(struct file_sink *file)
{
	int fd = file->fd;
	bool sync = file->how.mode != WRITE_DATA || (file->in_place && !file->how.exported);
	if (sync && portable_sync(fd) != 0 && !posix_lacks(errno))
		return error_errno(errno, "cannot write %s", file->path);
	struct stat status;
	if (file->how.stamp && !file->in_place && fstat(fd, &status) == 0)
		*file->how.stamp = posix_info(&status).stamp;
	file->fd = -1;
	return close(fd) == 0 ? NULL : error_errno(errno, "cannot write %s", file->path);
}

static struct error *file_finish(struct sink *sink)
{
	struct file_sink *file = (struct file_sink *)sink;
	TRY(file_close(file));
	TRY(overlap_check(&file->watch, file->path));
	if (file->temp &&
	    (file->how.mode == WRITE_CREATE ? portable_rename_new(file->temp, file->path)
					    : rename(file->temp, file->path)) != 0)
		return cannot_create(file->path);
	file->unfinished = false;
	return file->how.mode == WRITE_DATA ? NULL : posix_sync_parent(file->path);
}

static void file_sink_free(struct sink *sink)
{
	struct file_sink *file = (struct file_sink *)sink;
	fd_drop(&file->fd);
	/*
	 * A half-replaced record stays. Without it, an older record that it overruled might count
	 * again.
	 */
	if (file->unfinished && !file->how.kept && (file->temp || file->how.mode != WRITE_REPLACE))
		unlink(file->temp ? file->temp : file->path);
	overlap_watch_release(&file->watch);
	free(file->temp);
	free(file->path);
	free(file);
}

static struct error *file_open(struct file_sink *file)
{
	const struct store_write *how = &file->how;
	unsigned withheld = posix_withheld_at(file->path, how->withheld);
	mode_t mode = posix_stored_mode(how->executable, withheld) |
		      (how->exported || file->in_place ? 0222U & ~withheld : 0);
	bool durable = how->mode != WRITE_DATA;
	if (file->temp)
		return create_file(file->temp, O_EXCL, mode, durable, &file->fd);
	if (file->in_place && how->mode != WRITE_CREATE)
		return create_file(file->path, O_TRUNC, mode, durable, &file->fd);
	struct error *err = create_file(file->path, O_EXCL, mode, durable, &file->fd);
	/* The old file may be a link into another version, so it is never written through. */
	for (int tries = 0;
	     how->mode != WRITE_CREATE && tries < PARENT_TRIES && error_catch(&err, ERR_CONFLICT);
	     tries++) {
		unlink(file->path);
		err = create_file(file->path, O_EXCL, mode, durable, &file->fd);
	}
	return err;
}

struct error *posix_write(struct backend *backend, const char *path, const struct store_write *how,
			  struct sink **out)
{
	report_request("write %s", path);
	struct file_sink *file = NEW(struct file_sink);
	*file = (struct file_sink){ .sink = { file_write, file_finish, file_sink_free },
				    .path = str_copy(path),
				    .how = *how,
				    .in_place = !backend->traits.renames,
				    .fd = -1 };
	SCOPED(sink_drop) struct sink *sink = &file->sink;
	if (how->mode != WRITE_DATA && !file->in_place)
		file->temp = backend_temp_path(path);
	TRY(file_open(file));
	file->unfinished = true;
	*out = TAKE(sink);
	return NULL;
}

/*
 * Truncating renews the time by the file server's clock, also on mounts without utimes(). But
 * goofys and its kin upload a file again only if it has been written to, so on a mount it gets a
 * byte.
 */
struct error *posix_touch(struct backend *backend, const char *path)
{
	report_request("touch %s", path);
	int fd = -1;
	struct error *err =
		create_file(path, backend->traits.local ? O_TRUNC : O_EXCL, 0666, true, &fd);
	bool needs_byte = !backend->traits.local && error_catch(&err, ERR_CONFLICT);
	TRY(needs_byte ? create_file(path, O_TRUNC, 0666, true, &fd) : err);
	if (needs_byte && fd_write_all(fd, "\n", 1) != 0)
		err = error_errno(errno, "cannot write %s", path);
	futimens(fd, NULL);
	return close(fd) == 0 ? err : error_first(err, error_errno(errno, "cannot write %s", path));
}

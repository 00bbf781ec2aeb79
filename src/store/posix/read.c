/* Reading files. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/ahead.h"
#include "base/report.h"
#include "store/posix/internal.h"

/* On NFS and FUSE an open file goes stale when it is removed or replaced. */
static struct error *cannot_read(const char *path)
{
	bool stale = errno == ESTALE;
	struct error *err = error_errno(errno, "cannot read %s", path);
	return stale ? error_recast(err, err->kind, ERR_CHANGED) : err;
}

static struct error *open_regular(const char *path, int *fd, struct store_info *info)
{
	report_request("read %s", path);
	struct stat status;
	/* Without O_NONBLOCK, a named pipe in the file's place would hang the open. */
	*fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (*fd < 0)
		return error_errno(errno, "cannot read %s", path);
	if (fstat(*fd, &status) != 0)
		return cannot_read(path);
	*info = posix_info(&status);
	if (info->kind != STORE_FILE)
		return error_new(ERR_NOT_FOUND, "cannot read %s: it is %s", path,
				 info->problem ? info->problem : "a directory");
	return NULL;
}

struct error *posix_get(struct backend *backend, const char *path, struct backend_range *range,
			struct buffer *out)
{
	(void)backend;
	SCOPED(fd_drop) int fd = -1;
	struct store_info info = { 0 };
	TRY(open_regular(path, &fd, &info));
	uint64_t at = range->offset, end = LESSER(info.size, at + range->length);
	while (at < end) {
		buffer_reserve(out, (size_t)(end - at));
		ssize_t got = pread(fd, out->data + out->size, (size_t)(end - at), (off_t)at);
		if (got <= 0)
			return got ? cannot_read(path) : NULL;
		at += (uint64_t)got;
		buffer_truncate(out, out->size + (size_t)got);
	}
	return NULL;
}

struct file_source {
	struct source source;
	char *path;
	int fd;
	struct store_info opened;
	uint64_t offset;
	struct ahead *ahead;
	bool ended;
};

static struct error *changed(const char *path)
{
	return error_new(ERR_CHANGED, "%s changed while it was being read", path);
}

static struct error *file_end(struct file_source *file)
{
	struct stat status;
	if (fstat(file->fd, &status) != 0)
		return cannot_read(file->path);
	struct store_info now = posix_info(&status);
	file->ended = true;
	bool same = now.size == file->offset && str_equal(now.stamp.text, file->opened.stamp.text);
	return same ? NULL : changed(file->path);
}

static struct error *file_read(struct source *source, struct span *out)
{
	struct file_source *file = (struct file_source *)source;
	if (file->ended)
		return NULL;
	if (ahead_read(file->ahead, out) != 0)
		return cannot_read(file->path);
	file->offset += out->size;
	return !out->size || file->offset >= file->opened.size ? file_end(file) : NULL;
}

static void file_source_free(struct source *source)
{
	struct file_source *file = (struct file_source *)source;
	ahead_free(file->ahead);
	fd_drop(&file->fd);
	free(file->path);
	free(file);
}

struct error *posix_read(struct backend *backend, const char *path, const char *stamp,
			 struct source **out)
{
	(void)backend;
	struct file_source *file = NEW(struct file_source);
	file->source = (struct source){ file_read, file_source_free };
	file->path = str_copy(path);
	SCOPED(source_drop) struct source *source = &file->source;
	TRY(open_regular(path, &file->fd, &file->opened));
	if (stamp && !str_equal(stamp, file->opened.stamp.text))
		return changed(path);
	file->ahead = ahead_new(file->fd, file->opened.size);
	*out = TAKE(source);
	return NULL;
}

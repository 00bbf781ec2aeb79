#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/path.h"
#include "base/stream.h"

struct error *file_read(const char *path, size_t limit, struct buffer *out)
{
	SCOPED(fd_drop) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(errno, "cannot read %s", path);
	SCOPED(source_drop) struct source *file = source_from_fd(fd, path);
	return error_wrap(source_collect(file, limit, out), "cannot use %s", path);
}

const char *file_scratch_dir(void)
{
	const char *dir = str_env("TMPDIR");
	return dir ? dir : "/tmp";
}

struct error *file_open_scratch(int *fd)
{
	SCOPED(str_drop) char *path = path_join(file_scratch_dir(), "dsver-XXXXXX");
	*fd = mkostemp(path, O_CLOEXEC);
	/* Not error_errno(): a missing TMPDIR must not pass for a missing dataset. */
	if (*fd < 0)
		return error_new(ERR_FAILED, "cannot create a temporary file in %s: %s",
				 file_scratch_dir(), strerror(errno));
	unlink(path);
	return NULL;
}

static struct error *scratch_failed(void)
{
	return error_new(ERR_FAILED, "cannot use a temporary file in %s: %s", file_scratch_dir(),
			 strerror(errno));
}

struct error *file_write_at(int fd, uint64_t offset, struct span bytes)
{
	bool done = lseek(fd, (off_t)offset, SEEK_SET) >= 0 &&
		    fd_write_all(fd, bytes.data, bytes.size) == 0;
	return done ? NULL : scratch_failed();
}

struct error *file_read_at(int fd, uint64_t offset, size_t length, struct buffer *out)
{
	buffer_reserve(out, length);
	char *start = out->data + out->size;
	size_t done = 0;
	for (ssize_t got = 1; got && done < length; done += (size_t)got)
		if ((got = pread(fd, start + done, length - done, (off_t)(offset + done))) < 0)
			return scratch_failed();
	memset(start + done, 0, length - done);
	buffer_truncate(out, out->size + length);
	return NULL;
}

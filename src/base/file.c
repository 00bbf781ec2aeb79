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

struct error *file_open_nameless(int *fd)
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

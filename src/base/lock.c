#include "base/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/clock.h"
#include "base/report.h"

#define POLL_EVERY (SECOND / 50)
#define MENTION_AFTER (2 * SECOND)

struct error *lock_directory(const char *path, int *fd)
{
	*fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*fd < 0)
		return error_recast(error_errno(errno, "cannot open %s", path), ERR_NOT_FOUND,
				    ERR_FAILED);
	/* It polls, since a signal may go to another thread and would then not end a wait. */
	for (int64_t waited = 0; flock(*fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
	     waited += POLL_EVERY) {
		if (waited == MENTION_AFTER)
			report_warning("waiting for another process that has locked %s", path);
		TRY(clock_sleep(POLL_EVERY));
	}
	return NULL;
}

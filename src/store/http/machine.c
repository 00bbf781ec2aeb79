#include "store/http/machine.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/path.h"
#include "base/stream.h"

#define PATIENCE_IN_THE_CLOUD (30 * SECOND)

int64_t machine_patience(const char *field, const char *sign)
{
	SCOPED(str_drop) char *path = path_join("/sys/class/dmi/id", field);
	SCOPED(fd_drop) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[64] = "";
	bool is_there = fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 && str_after(text, sign);
	return is_there ? PATIENCE_IN_THE_CLOUD : METADATA_PATIENCE;
}

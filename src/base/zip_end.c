#include "base/zip_end.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

#define END_SIZE 22
#define LOCATOR_SIZE 20 /* in a Zip64 file it comes just before the end record */
#define LONGEST_COMMENT 65535

static uint64_t number_at(const unsigned char *bytes, size_t size)
{
	uint64_t number = 0;
	while (size--)
		number = number << 8 | bytes[size];
	return number;
}

static bool has_at(int fd, uint64_t offset, const char *magic)
{
	char found[8];
	size_t size = strlen(magic);
	return offset <= INT64_MAX && pread(fd, found, size, (off_t)offset) == (ssize_t)size &&
	       !memcmp(found, magic, size);
}

/* The offsets of a zip file that lies within another count from its own start, and so are wrong. */
static bool counts_from_start(int fd, const unsigned char *end, bool has_room_for_locator)
{
	if (has_room_for_locator && !memcmp(end - LOCATOR_SIZE, "PK\6\7", 4))
		return has_at(fd, number_at(end - LOCATOR_SIZE + 8, 8), "PK\6\6");
	return has_at(fd, number_at(end + 16, 4), "PK\1\2");
}

bool zip_is_outermost(int fd)
{
	struct stat status;
	if (fstat(fd, &status) != 0 || status.st_size < END_SIZE || has_at(fd, 0, "!<arch>\n"))
		return false;
	size_t size = (size_t)LESSER(status.st_size, LOCATOR_SIZE + END_SIZE + LONGEST_COMMENT);
	SCOPED(memory_drop) unsigned char *tail = memory_zeroed(size, 1);
	if (pread(fd, tail, size, status.st_size - (off_t)size) != (ssize_t)size)
		return false;
	for (size_t at = size - END_SIZE + 1; at--;) {
		if (memcmp(tail + at, "PK\5\6", 4) != 0)
			continue;
		if (has_at(fd, 0, "PK\3\4"))
			return counts_from_start(fd, tail + at, at >= LOCATOR_SIZE);
		/* Nothing follows a stub's zip file, where a tar file goes on after a member. */
		return at + END_SIZE + number_at(tail + at + 20, 2) == size;
	}
	return false;
}

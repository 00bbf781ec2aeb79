#include "base/zip_name.h"

#include <unistd.h>

#include "base/str.h"
#include "base/unicode.h"

/* The fields of a local header, by their offsets. */
enum {
	FLAGS = 6,
	NAME_LENGTH = 26,
	EXTRA_LENGTH = 28,
	NAME = 30
};
#define UTF8_FLAG 0x800
#define USUAL_HEADER (2 * KIB)
#define LARGEST_HEADER (200 * KIB)

static size_t field(const char *header, size_t offset)
{
	return (size_t)(unsigned char)header[offset] | (size_t)(unsigned char)header[offset + 1]
							       << 8;
}

/* Gives a copy of `stored` if libarchive would have made `seen` of it. */
static char *original_of(const char *seen, const char *stored, size_t length)
{
	SCOPED(str_drop) char *original = str_slice(stored, length);
	SCOPED(str_drop) char *composed = unicode_compose(original);
	/* It also puts a slash after a directory's name. */
	const char *rest = str_equal(seen, original) ? "" : str_after(seen, composed);
	return str_equal(rest, "") || str_equal(rest, "/") ? TAKE(original) : NULL;
}

static bool search(int fd, uint64_t position, size_t size, const char *path, const char *target,
		   struct zip_name *out)
{
	SCOPED(str_drop) char *window = memory_zeroed(size, 1);
	if (size < NAME || pread(fd, window, size, (off_t)(position - size)) != (ssize_t)size)
		return false;
	for (size_t at = size - NAME + 1; at--;) {
		const char *header = window + at;
		size_t length = field(header, NAME_LENGTH);
		size_t data = at + NAME + length + field(header, EXTRA_LENGTH);
		if (memcmp(header, "PK\3\4", 4) != 0 || data > size || (!target && data < size))
			continue;
		out->path = original_of(path, header + NAME, length);
		out->target = target ? original_of(target, window + data, size - data) : NULL;
		/* A name other than the header's has come from a Unicode field after it. */
		out->is_unicode =
			field(header, FLAGS) & UTF8_FLAG || (!out->path && str_is_utf8(path));
		return true;
	}
	return false;
}

struct zip_name zip_name_find(int fd, uint64_t position, const char *path, const char *target)
{
	struct zip_name name = { 0 };
	if (!search(fd, position, (size_t)LESSER(position, USUAL_HEADER), path, target, &name))
		search(fd, position, (size_t)LESSER(position, LARGEST_HEADER), path, target, &name);
	return name;
}

#include "base/zip.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/unicode.h"

#define END_SIZE 22
#define LOCATOR_SIZE 20 /* in a Zip64 file it comes just before the end record */
#define LONGEST_COMMENT 65535

struct error *zip_open(struct zip *zip, const char *path)
{
	struct stat status;
	if ((zip->fd = open(path, O_RDONLY | O_CLOEXEC)) < 0 || fstat(zip->fd, &status) != 0)
		return error_errno(errno, "cannot read %s", path);
	zip->size = (uint64_t)status.st_size;
	return NULL;
}

struct error *zip_read(const struct zip *zip, uint64_t offset, size_t length, struct buffer *out)
{
	length = (size_t)LESSER(length, zip->size - LESSER(offset, zip->size));
	buffer_clear(out);
	if (zip->copy)
		return scratch_read(zip->copy, offset, length, out);
	buffer_reserve(out, length);
	ssize_t got = length ? pread(zip->fd, out->data, length, (off_t)offset) : 0;
	if (got < 0)
		return error_errno(errno, "cannot read the zip file");
	buffer_truncate(out, (size_t)got);
	return NULL;
}

static bool zip_get(const struct zip *zip, uint64_t offset, size_t length, struct buffer *out)
{
	error_free(zip_read(zip, offset, length, out));
	return out->size == length;
}

static bool has_at(const struct zip *zip, uint64_t offset, const char *magic)
{
	SCOPED(buffer_release) struct buffer found = { 0 };
	return zip_get(zip, offset, strlen(magic), &found) &&
	       !memcmp(found.data, magic, found.size);
}

/* The offsets of a zip file that lies within another count from its own start, and so are wrong. */
static bool counts_from_start(const struct zip *zip, const unsigned char *end,
			      bool has_room_for_locator)
{
	if (has_room_for_locator && !memcmp(end - LOCATOR_SIZE, "PK\6\7", 4))
		return has_at(zip, little_endian(end - LOCATOR_SIZE + 8, 8), "PK\6\6");
	return has_at(zip, little_endian(end + 16, 4), "PK\1\2");
}

bool zip_is_outermost(const struct zip *zip)
{
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	size_t size = (size_t)LESSER(zip->size, LOCATOR_SIZE + END_SIZE + LONGEST_COMMENT);
	if (size < END_SIZE || has_at(zip, 0, "!<arch>\n") ||
	    !zip_get(zip, zip->size - size, size, &bytes))
		return false;
	const unsigned char *tail = (unsigned char *)bytes.data;
	for (size_t at = size - END_SIZE + 1; at--;) {
		if (memcmp(tail + at, "PK\5\6", 4) != 0)
			continue;
		if (has_at(zip, 0, "PK\3\4"))
			return counts_from_start(zip, tail + at, at >= LOCATOR_SIZE);
		/* Nothing follows a stub's zip file, where a tar file goes on after a member. */
		return at + END_SIZE + little_endian(tail + at + 20, 2) == size;
	}
	return false;
}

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

/* Gives a copy of `stored` if libarchive would have turned that name into `seen`. */
static char *original_of(const char *seen, const char *stored, size_t length)
{
	SCOPED(str_drop) char *original = str_slice(stored, length);
	SCOPED(str_drop) char *normal = unicode_normalize(original);
	/* It also puts a slash after a directory's name. */
	const char *rest = str_equal(seen, original) ? "" : str_after(seen, normal);
	return str_equal(rest, "") || str_equal(rest, "/") ? TAKE(original) : NULL;
}

static bool search_header(const struct zip *zip, uint64_t position, size_t size, const char *path,
			  const char *target, struct zip_name *out)
{
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	if (size < NAME || !zip_get(zip, position - size, size, &bytes))
		return false;
	const char *window = bytes.data;
	for (size_t at = size - NAME + 1; at--;) {
		const char *header = window + at;
		size_t length = little_endian(header + NAME_LENGTH, 2);
		size_t data = at + NAME + length + little_endian(header + EXTRA_LENGTH, 2);
		if (memcmp(header, "PK\3\4", 4) != 0 || data > size || (!target && data < size))
			continue;
		out->path = original_of(path, header + NAME, length);
		out->target = target ? original_of(target, window + data, size - data) : NULL;
		/* A name other than the header's has come from a Unicode field after it. */
		out->is_unicode = little_endian(header + FLAGS, 2) & UTF8_FLAG ||
				  (!out->path && str_is_utf8(path));
		return true;
	}
	return false;
}

struct zip_name zip_name_find(const struct zip *zip, uint64_t position, const char *path,
			      const char *target)
{
	struct zip_name name = { 0 };
	if (!search_header(zip, position, (size_t)LESSER(position, USUAL_HEADER), path, target,
			   &name))
		search_header(zip, position, (size_t)LESSER(position, LARGEST_HEADER), path, target,
			      &name);
	return name;
}

void zip_release(struct zip *zip)
{
	fd_drop(&zip->fd);
	scratch_drop(&zip->copy);
}

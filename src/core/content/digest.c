#include "core/content/digest.h"

/* What is hashed is what `xxh128sum` prints for the files, with a NUL to end each line. */
void digest_of(const struct filelist *files, char out[DIGEST_SIZE])
{
	SCOPED(buffer_release) struct buffer lines = { 0 };
	for (size_t i = 0; i < files->count; i++) {
		const struct file *file = &files->items[i];
		char hash[HASH_TEXT_SIZE];
		if (file->is_dir)
			continue;
		hash_format(file->hash, hash);
		buffer_add(&lines, hash, HASH_TEXT_SIZE - 1);
		buffer_add(&lines, "  ", 2);
		buffer_add(&lines, file->path, strlen(file->path) + 1);
	}
	struct sha256 digest = sha256_of(buffer_text(&lines), lines.size);
	str_hex(digest.bytes, sizeof(digest.bytes), stpcpy(out, DIGEST_PREFIX));
}

struct error *digest_check(const struct filelist *files, const char *expected, const char *what)
{
	char actual[DIGEST_SIZE];
	if (!expected)
		return NULL;
	digest_of(files, actual);
	if (str_equal(actual, expected))
		return NULL;
	return error_hint(error_new(ERR_DAMAGED, "%s has other bytes than were pinned", what),
			  "its name may have been used again after a prune; 'dsver pin' pins what "
			  "is there now");
}

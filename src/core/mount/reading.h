/*
 * How a mount gets the bytes of its files. One `reading` serves all files of all versions, so that
 * they share one budget of memory. All calls are thread-safe, also on one open file.
 */
#pragma once

#include "core/content/content.h"

struct reading_options {
	const char *cache_dir; /* where fetched bytes are kept for later mounts, or NULL */
	uint64_t cache_size;   /* 0 for the default */
};

struct reading;
struct error *reading_new(struct reading_options options, struct reading **out) MUST_USE;
/* Comes after every file is closed, and before any content or dataset is freed. */
void reading_free(struct reading *reading);
DEFINE_DROP(reading_drop, struct reading, reading_free)

/* Has the pages of a dataset's lists kept in the cache too. Comes before other threads use it. */
void reading_adopt(struct reading *reading, struct dataset *dataset);

/*
 * `content` is rereadable, and has all of a version or any stretch of its list, such as a page.
 * `file` is an entry of the content's list, and the entries after it are what is read ahead. The
 * content, its list and its version must not change or go until reading_forget() or reading_free().
 * Opening sends no request.
 */
struct open_file;
struct open_file *reading_open(struct reading *reading, struct content *content,
			       const struct file *file);
/*
 * Puts up to `length` bytes at `out`, and fewer only at the file's end. Damage, a replaced object
 * and a version that has been removed are errors, whose messages name the file or the version.
 */
struct error *reading_read(struct open_file *file, uint64_t offset, size_t length, char *out,
			   size_t *got) MUST_USE;
void reading_close(struct open_file *file);

/* Lets go of a content that has no open file, so that it can be freed. May wait for requests. */
void reading_forget(struct reading *reading, struct content *content);

#include "store/posix/overlap.h"

#include "store/posix/internal.h"

void overlap_watch_release(struct overlap_watch *watch)
{
	hasher_drop(&watch->all);
}

void overlap_note(struct overlap_watch *watch, struct span bytes)
{
	if (!watch->all)
		watch->all = hasher_new();
	hasher_add(watch->all, bytes.data, bytes.size);
	watch->last_offset += watch->last_size;
	watch->last_size = bytes.size;
	watch->last = hash_of(bytes.data, bytes.size);
}

static struct error *hash_file(const char *path, struct hash *out)
{
	SCOPED(source_drop) struct source *source = NULL;
	SCOPED(hasher_drop) struct hasher *hasher = hasher_new();
	struct span span;
	TRY(posix_read(NULL, path, NULL, &source));
	do {
		TRY(source_read(source, &span));
		hasher_add(hasher, span.data, span.size);
	} while (span.size);
	*out = hasher_result(hasher);
	return NULL;
}

/*
 * If our last write has gone, somebody has written since, and the check is theirs. Writing again
 * then could undo a later command, as a tombstone would a new version of the same name.
 */
static struct error *find_mixture(const struct overlap_watch *watch, const char *path)
{
	SCOPED(buffer_release) struct buffer last = { 0 };
	struct hash whole;
	TRY(hash_file(path, &whole));
	if (hash_equal(whole, hasher_result(watch->all)))
		return NULL;
	TRY(posix_get(NULL, path, &(struct backend_range){ watch->last_offset, watch->last_size },
		      &last));
	if (!hash_equal(hash_of(buffer_text(&last), last.size), watch->last))
		return NULL;
	return error_new(ERR_RESTART, "cannot write %s: another command writes it at the same time",
			 path);
}

/* A file that goes or changes while it is read has a later writer too. */
struct error *overlap_check(const struct overlap_watch *watch, const char *path)
{
	if (!watch->all)
		return NULL;
	return error_wrap(error_ignore(find_mixture(watch, path), ERR_NOT_FOUND, ERR_CHANGED),
			  "a file was written, but may not be whole");
}

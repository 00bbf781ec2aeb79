#include "core/content/diff.h"

static bool has_recorded_stamps(const struct content *content)
{
	return content->version && content->version->manifest;
}

/* A copy on the server keeps the ETag, which is then all that is known of an engine's file. */
static bool is_carried_over(const struct content *one, const struct file *a,
			    const struct content *other, const struct file *b)
{
	return has_recorded_stamps(one) && has_recorded_stamps(other) && a->stamp &&
	       str_equal(a->stamp, b->stamp);
}

static bool look_alike(const struct file *a, const struct file *b)
{
	return a->is_dir == b->is_dir && a->size == b->size;
}

static bool is_in_doubt(const struct content *content, const struct file *file,
			const struct content *other)
{
	if (file->hashed || file->is_dir)
		return false;
	const struct file *twin = filelist_find(other->files, file->path);
	return twin && look_alike(file, twin) && !is_carried_over(content, file, other, twin);
}

static struct error *hash_doubtful(struct content *content, const struct content *other)
{
	SUBSET(doubtful, content->files);
	EACH_FILE (file, content->files)
		subset_set(&doubtful, file, is_in_doubt(content, file, other));
	return content_hash_some(content, &doubtful);
}

bool file_change(const struct file *old, const struct file *new, enum change *out)
{
	bool differ = !look_alike(old, new) ||
		      (old->hashed && new->hashed && !hash_equal(old->hash, new->hash));
	*out = differ ? CHANGE_MODIFIED : CHANGE_MODE;
	return differ || old->executable != new->executable;
}

struct error *diff(struct content *old, struct content *new, diff_fn *visit, void *arg)
{
	TRY(hash_doubtful(old, new));
	TRY(hash_doubtful(new, old));
	const struct filelist *before = old->files, *after = new->files;
	for (size_t i = 0, j = 0; i < before->count || j < after->count;) {
		enum change change;
		int order = i == before->count ? 1
			    : j == after->count
				    ? -1
				    : strcmp(before->items[i].path, after->items[j].path);
		if (order < 0)
			visit(CHANGE_REMOVED, &before->items[i], arg);
		else if (order > 0)
			visit(CHANGE_ADDED, &after->items[j], arg);
		else if (file_change(&before->items[i], &after->items[j], &change))
			visit(change, &after->items[j], arg);
		i += order <= 0;
		j += order >= 0;
	}
	return NULL;
}

void diff_count(enum change change, const struct file *file, void *count)
{
	(void)change, (void)file;
	++*(size_t *)count;
}

void diff_with_nothing(const struct filelist *files, enum change change, diff_fn *visit, void *arg)
{
	EACH_FILE (file, files)
		visit(change, file, arg);
}

/* What is hashed is what `xxh128sum` prints for the files, with a NUL to end each line. */
void digest_of(const struct filelist *files, char out[DIGEST_SIZE])
{
	SCOPED(buffer_release) struct buffer lines = { 0 };
	EACH_FILE (file, files) {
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

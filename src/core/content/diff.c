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

void diff_with_nothing(const struct filelist *files, enum change change, diff_fn *visit, void *arg)
{
	EACH_FILE (file, files)
		visit(change, file, arg);
}

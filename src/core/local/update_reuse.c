#include "core/local/update_reuse.h"

#include "core/content/transfer.h"

/* Some files, in order of their size and then their hash. */
struct by_bytes {
	const struct file **items;
	size_t count, capacity;
};

static void by_bytes_release(struct by_bytes *files)
{
	free(files->items);
}

static int compare_sizes(const void *a, const void *b)
{
	const struct file *one = *(const struct file *const *)a,
			  *other = *(const struct file *const *)b;
	return (one->size > other->size) - (one->size < other->size);
}

static int compare_bytes(const void *a, const void *b)
{
	const struct file *one = *(const struct file *const *)a,
			  *other = *(const struct file *const *)b;
	int order = compare_sizes(a, b);
	return order ? order : memcmp(&one->hash, &other->hash, sizeof(one->hash));
}

static void sort_hashed(const struct filelist *files, const struct subset *chosen,
			struct by_bytes *out)
{
	EACH_FILE (file, files)
		if (file->hashed && subset_has(chosen, file))
			ARRAY_PUSH(out, file);
	ARRAY_SORT(out, compare_bytes);
}

static const struct file *find(const struct by_bytes *files, const struct file *like,
			       int (*compare)(const void *, const void *))
{
	const struct file **found = files->count ? bsearch(&like, files->items, files->count,
							   sizeof(struct file *), compare)
						 : NULL;
	return found ? *found : NULL;
}

struct reusing {
	struct content *folder;
	struct by_bytes local;
	const struct filelist *version;
	const struct subset *left;
	struct store *staged;
};

static void reusing_release(struct reusing *reusing)
{
	by_bytes_release(&reusing->local);
}

/* The copy is checked as it is made. If the file has changed meanwhile, it is fetched after all. */
static struct error *copy_if_held(size_t index, void *arg)
{
	const struct reusing *reusing = arg;
	const struct file *wanted = &reusing->version->items[index];
	const struct file *held =
		subset_has(reusing->left, wanted) && wanted->hashed && wanted->size
			? find(&reusing->local, wanted, compare_bytes)
			: NULL;
	if (!held)
		return NULL;
	struct file copy = *held;
	copy.executable = wanted->executable;
	copy.withheld = wanted->withheld;
	struct error *err = transfer_send(&(struct transfer){ reusing->staged, .exported = true },
					  wanted->path, reusing->folder, &copy, NULL);
	subset_set(reusing->left, wanted, err != NULL);
	return error_ignore(err, ERR_CHANGED, ERR_DENIED);
}

static struct error *hash_candidates(struct content *folder, const struct filelist *version,
				     const struct subset *left)
{
	SCOPED(by_bytes_release) struct by_bytes needed = { 0 };
	SUBSET(candidates, folder->files);
	sort_hashed(version, left, &needed);
	EACH_FILE (file, folder->files)
		subset_set(&candidates, file, file->size && find(&needed, file, compare_sizes));
	return error_ignore(content_hash_some(folder, &candidates), ERR_CHANGED, ERR_DENIED);
}

struct error *update_reuse(struct content *folder, const struct filelist *version,
			   const struct subset *left, struct store *staged, struct totals *fetched)
{
	SCOPED(reusing_release)
	struct reusing reusing = { folder, .version = version, left, staged };
	TRY(hash_candidates(folder, version, left));
	sort_hashed(folder->files, NULL, &reusing.local);
	TRY(pool_for(version->count, store_traits(staged)->width, copy_if_held, &reusing));
	*fetched = (struct totals){ 0 };
	EACH_FILE (file, version)
		if (content_wants(left, file))
			totals_add(fetched, (struct totals){ 1, file->size });
	return NULL;
}

void update_drop_moved(const struct filelist *wanted, struct update_plan *plan)
{
	SCOPED(by_bytes_release) struct by_bytes held = { 0 };
	SUBSET(lost, &plan->doomed);
	if (plan->doomed.count)
		sort_hashed(wanted, NULL, &held);
	EACH_FILE (file, &plan->doomed)
		subset_set(&lost, file, !find(&held, file, compare_bytes));
	filelist_keep_only(&plan->doomed, &lost);
}

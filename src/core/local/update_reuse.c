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

/* `chosen` is NULL for all of them. */
static void sort_hashed(const struct filelist *files, const bool *chosen, struct by_bytes *out)
{
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i].hashed && (!chosen || chosen[i]))
			ARRAY_PUSH(out, &files->items[i]);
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
	struct filelist *wanted;
	const bool *fetches;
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
	struct file *wanted = &reusing->wanted->items[index];
	const struct file *held = reusing->fetches[index] && wanted->hashed && wanted->size
					  ? find(&reusing->local, wanted, compare_bytes)
					  : NULL;
	if (!held)
		return NULL;
	struct file copy = *held;
	copy.executable = wanted->executable;
	copy.withheld = wanted->withheld;
	struct error *err = transfer_send(&(struct transfer){ reusing->staged, .exported = true },
					  wanted->path, reusing->folder, &copy);
	wanted->spared = !err;
	return error_ignore(error_ignore(err, ERR_CHANGED), ERR_DENIED);
}

static struct error *hash_candidates(struct content *folder, const struct filelist *wanted,
				     const bool *fetches)
{
	SCOPED(by_bytes_release) struct by_bytes needed = { 0 };
	sort_hashed(wanted, fetches, &needed);
	for (size_t i = 0; i < folder->files->count; i++) {
		struct file *file = &folder->files->items[i];
		file->spared = !file->size || !find(&needed, file, compare_sizes);
	}
	return error_ignore(error_ignore(content_hash_unspared(folder), ERR_CHANGED), ERR_DENIED);
}

struct error *update_reuse(struct content *folder, struct filelist *wanted,
			   struct update_plan *plan, struct store *staged)
{
	SCOPED(reusing_release)
	struct reusing reusing = { folder, .wanted = wanted, plan->fetches, staged };
	TRY(hash_candidates(folder, wanted, plan->fetches));
	sort_hashed(folder->files, NULL, &reusing.local);
	TRY(pool_for(wanted->count, store_traits(staged)->width, copy_if_held, &reusing));
	for (size_t i = 0; i < wanted->count; i++) {
		plan->fetched.files -= wanted->items[i].spared;
		plan->fetched.bytes -= wanted->items[i].spared ? wanted->items[i].size : 0;
	}
	return NULL;
}

void update_drop_moved(const struct filelist *wanted, struct update_plan *plan)
{
	SCOPED(by_bytes_release) struct by_bytes held = { 0 };
	if (plan->doomed.count)
		sort_hashed(wanted, NULL, &held);
	for (struct file *file = plan->doomed.items; file < plan->doomed.items + plan->doomed.count;
	     file++)
		file->excluded = find(&held, file, compare_bytes) != NULL;
	filelist_drop_excluded(&plan->doomed);
}

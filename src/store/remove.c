/* Removing files and trees, in batches and in parallel where the back end has no better way. */
#include "base/path.h"
#include "base/pool.h"
#include "store/internal.h"

struct error *store_remove(struct store *store, const char *key)
{
	SCOPED(str_drop) char *path = store_path(store, key);
	return store->backend->ops->remove(store->backend, path);
}

void store_tidy(struct store *store, const char *key)
{
	if (!store->backend->ops->remove_dir)
		return;
	SCOPED(str_drop) char *path = store_path(store, key);
	error_free(store->backend->ops->remove_dir(store->backend, path));
}

struct error *store_check_removable(struct store *store, const char *key)
{
	if (!store->backend->ops->check_removable)
		return NULL;
	SCOPED(str_drop) char *path = store_path(store, key);
	return store->backend->ops->check_removable(store->backend, path);
}

struct batches {
	struct backend *backend;
	const struct strlist *paths;
	size_t size;
};

static struct error *remove_batch(size_t index, void *arg)
{
	const struct batches *batches = arg;
	struct backend *backend = batches->backend;
	size_t first = index * batches->size;
	size_t count = LESSER(batches->size, batches->paths->count - first);
	if (count == 1)
		return backend->ops->remove(backend, batches->paths->items[first]);
	return backend->ops->remove_many(backend, batches->paths->items + first, count);
}

static struct error *remove_paths(struct backend *backend, const struct strlist *paths)
{
	struct batches batches = { backend, paths,
				   backend->ops->remove_many ? backend->remove_batch : 1 };
	return pool_for((paths->count + batches.size - 1) / batches.size, backend->traits.width,
			remove_batch, &batches);
}

struct error *store_remove_files(struct store *store, const struct strlist *keys)
{
	SCOPED(strlist_release) struct strlist paths = { 0 };
	for (size_t i = 0; i < keys->count; i++)
		strlist_take(&paths, store_path(store, keys->items[i]));
	return remove_paths(store->backend, &paths);
}

/* What a walk found to remove. */
struct doomed {
	struct store *store;
	const struct strlist *tops;
	struct strlist files, dirs;
	pthread_mutex_t lock;
};

static void doomed_release(struct doomed *doomed)
{
	strlist_release(&doomed->files);
	strlist_release(&doomed->dirs);
}

/* A proxy or a server may resolve "..", and the request would then hit another file. */
static bool climbs(const char *name)
{
	SCOPED(str_drop) char *enclosed = str_format("/%s/", name);
	return strstr(enclosed, "/../") != NULL;
}

static struct error *doom(size_t top, const char *name, const struct store_info *info, void *arg)
{
	struct doomed *doomed = arg;
	SCOPED(str_drop) char *dir = store_path(doomed->store, doomed->tops->items[top]);
	if (climbs(name))
		return error_new(ERR_DAMAGED, "refusing to remove %s%s/%s: its name holds \"..\"",
				 doomed->store->backend->url_prefix, dir, name);
	bool is_placeholder = !*name || str_ends_with(name, "/");
	pthread_mutex_lock(&doomed->lock);
	strlist_take(info->kind == STORE_DIR && !is_placeholder ? &doomed->dirs : &doomed->files,
		     *name ? path_join(dir, name) : str_format("%s/", dir));
	pthread_mutex_unlock(&doomed->lock);
	return NULL;
}

/* A directory can go only when it is empty, so the deepest go first. */
static struct error *remove_dirs_upward(struct backend *backend, const struct strlist *dirs)
{
	size_t deepest = 0;
	for (size_t i = 0; i < dirs->count; i++)
		deepest = GREATER(deepest, path_depth(dirs->items[i]));
	for (size_t depth = deepest; depth > 0; depth--) {
		SCOPED(strlist_release) struct strlist level = { 0 };
		for (size_t i = 0; i < dirs->count; i++)
			if (path_depth(dirs->items[i]) == depth)
				strlist_add(&level, dirs->items[i]);
		TRY(remove_paths(backend, &level));
	}
	return NULL;
}

static struct error *remove_by_walking(struct store *store, const struct strlist *tops)
{
	SCOPED(doomed_release)
	struct doomed doomed = { store, tops, .lock = PTHREAD_MUTEX_INITIALIZER };
	TRY(walk_stored_dirs(store, tops, doom, &doomed));
	for (size_t i = 0; i < tops->count; i++) {
		char *top = store_path(store, tops->items[i]);
		/* Old Hadoop may have left a placeholder, which a batch removes at no cost. */
		if (store->backend->ops->remove_many)
			strlist_take(&doomed.files, str_format("%s" STORE_PLACEHOLDER_SUFFIX, top));
		strlist_take(&doomed.dirs, top);
	}
	TRY(remove_paths(store->backend, &doomed.files));
	return remove_dirs_upward(store->backend, &doomed.dirs);
}

struct error *store_remove_tree(struct store *store, const char *key)
{
	if (store->backend->ops->remove_tree) {
		SCOPED(str_drop) char *path = store_path(store, key);
		return store->backend->ops->remove_tree(store->backend, path);
	}
	SCOPED(strlist_release) struct strlist top = { 0 };
	strlist_add(&top, key);
	return remove_by_walking(store, &top);
}

static struct error *remove_top(size_t index, void *arg)
{
	const struct doomed *doomed = arg;
	return store_remove_tree(doomed->store, doomed->tops->items[index]);
}

struct error *store_remove_dirs(struct store *store, const struct strlist *dirs)
{
	if (!store->backend->ops->remove_tree)
		return remove_by_walking(store, dirs);
	return pool_for(dirs->count, store_traits(store)->width, remove_top,
			&(struct doomed){ .store = store, .tops = dirs });
}

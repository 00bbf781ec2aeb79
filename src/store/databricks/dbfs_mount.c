/*
 * DBFS through a cluster's /dbfs. The POSIX back end does all the work. This one only gives the
 * files their dbfs:/ URLs, because Spark cannot open the local paths.
 */
#include "store/databricks/internal.h"
#include "store/posix/posix.h"

struct mount {
	struct backend backend;
	struct store *top;
};

static struct store *top_of(struct backend *backend)
{
	return ((struct mount *)backend)->top;
}

static struct error *mount_stat(struct backend *backend, const char *path, struct store_info *out)
{
	return store_stat(top_of(backend), path, out);
}

static struct error *mount_list(struct backend *backend, const char *path,
				struct store_query *query, store_visit_fn *visit, void *arg)
{
	return store_list(top_of(backend), path, query, visit, arg);
}

static struct error *mount_remove(struct backend *backend, const char *path)
{
	return store_remove(top_of(backend), path);
}

static struct error *mount_get(struct backend *backend, const char *path,
			       struct backend_range *range, struct buffer *out)
{
	return store_read_range(top_of(backend), path, range->offset, range->length, out);
}

static struct error *mount_read(struct backend *backend, const char *path, const char *stamp,
				struct source **out)
{
	return store_read(top_of(backend), path, SIZE_UNKNOWN, stamp, out);
}

static struct error *mount_write(struct backend *backend, const char *path,
				 const struct store_write *how, struct sink **out)
{
	return store_write(top_of(backend), path, how, out);
}

static struct error *mount_remove_tree(struct backend *backend, const char *path)
{
	return store_remove_tree(top_of(backend), path);
}

static struct error *mount_remove_dir(struct backend *backend, const char *path)
{
	store_tidy(top_of(backend), path);
	return NULL;
}

static struct error *mount_make_dir(struct backend *backend, const char *path, bool durable)
{
	return store_make_dir(top_of(backend), path, durable);
}

static struct error *mount_touch(struct backend *backend, const char *path)
{
	return store_touch(top_of(backend), path);
}

static void mount_free(struct backend *backend)
{
	store_free(top_of(backend));
	free(backend);
}

/* Without `walk`, the directories of a level are listed at once, which suits a slow mount. */
static const struct backend_ops mount_ops = {
	.stat = mount_stat,
	.list = mount_list,
	.remove = mount_remove,
	.free = mount_free,
	.get = mount_get,
	.read = mount_read,
	.write = mount_write,
	.remove_tree = mount_remove_tree,
	.remove_dir = mount_remove_dir,
	.make_dir = mount_make_dir,
	.touch = mount_touch,
};

struct store *dbfs_mount_new(const char *path)
{
	struct mount *mount = NEW(struct mount);
	mount->top = posix_mount_new(DBFS_MOUNT);
	mount->backend.ops = &mount_ops;
	mount->backend.traits = *store_traits(mount->top);
	mount->backend.url_prefix = str_copy(DBFS_PREFIX);
	/* The stamps are the mount's, and would not match those of the API. */
	mount->backend.identity = str_copy(DBFS_MOUNT "/");
	return store_new(&mount->backend, path);
}

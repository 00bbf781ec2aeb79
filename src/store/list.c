/* Listing: one level, a tree, and many trees at once. */
#include "base/path.h"
#include "base/pool.h"
#include "store/internal.h"

/*
 * From this many directories on, one walk over them all is cheaper than a listing for each, though
 * it also lists whatever lies between them.
 */
#define ONE_WALK_FROM 32

struct visitor {
	store_visit_fn *visit;
	void *arg;
	bool failed; /* tells the visitor's ERR_NOT_FOUND from a missing directory */
	bool skips;  /* the visitor gave ERR_SKIP for the last entry */
};

static struct error *call_visitor(const char *name, const struct store_info *info, void *arg)
{
	struct visitor *visitor = arg;
	struct error *err = visitor->visit(name, info, visitor->arg);
	visitor->skips = error_catch(&err, ERR_SKIP);
	visitor->failed = err != NULL;
	return err;
}

static struct error *listing_result(const struct visitor *visitor, struct error *err)
{
	return visitor->failed ? err : error_ignore(err, ERR_NOT_FOUND);
}

static bool is_placeholder(const char *name, const struct store_info *info)
{
	return info->kind == STORE_FILE && !info->size &&
	       str_ends_with(name, STORE_PLACEHOLDER_SUFFIX);
}

/* A name from a server becomes part of a path, so it must not be able to lead elsewhere. */
static bool is_one_name(const char *name)
{
	return !strchr(name, '/') && path_is_contained(name);
}

static struct error *visit_level(const char *name, const struct store_info *info, void *visitor)
{
	return is_one_name(name) ? call_visitor(name, info, visitor) : NULL;
}

static struct error *list_level(struct store *store, const char *key, struct store_query *query,
				store_visit_fn *visit, void *arg)
{
	SCOPED(str_drop) char *path = store_path(store, key);
	struct visitor visitor = { .visit = visit, .arg = arg };
	query->truncated = false;
	return listing_result(&visitor, store->backend->ops->list(store->backend, path, query,
								  visit_level, &visitor));
}

struct error *store_list(struct store *store, const char *key, struct store_query *query,
			 store_visit_fn *visit, void *arg)
{
	return error_ignore(list_level(store, key, query, visit, arg), ERR_STOP);
}

static struct error *collect_name(const char *name, const struct store_info *info, void *names)
{
	(void)info;
	strlist_add(names, name);
	return NULL;
}

struct error *store_list_names(struct store *store, const char *key, struct strlist *out)
{
	TRY(store_list(store, key, &(struct store_query){ 0 }, collect_name, out));
	strlist_sort(out);
	return NULL;
}

/* A walk made of one-level listings, a whole level at a time. */
struct descent {
	struct store *store;
	const char *key;
	struct visitor *visitor;
	struct strlist level, next_level;
	pthread_mutex_t lock;
};

struct level_entry {
	char *name;
	struct store_info info;
};

/* What one directory holds, with any STORE_LEADING_NAME first. */
struct level {
	struct level_entry *items;
	size_t count, capacity;
};

static void level_release(struct level *level)
{
	for (size_t i = 0; i < level->count; i++)
		free(level->items[i].name);
	free(level->items);
}

static struct error *level_add(const char *name, const struct store_info *info, void *arg)
{
	struct level *level = arg;
	struct level_entry entry = { str_copy(name), *info };
	ARRAY_PUSH(level, entry);
	if (str_equal(name, STORE_LEADING_NAME)) {
		level->items[level->count - 1] = level->items[0];
		level->items[0] = entry;
	}
	return NULL;
}

static struct error *descend_visit(struct descent *descent, const char *dir,
				   const struct level_entry *entry)
{
	SCOPED(str_drop) char *relative = path_join(dir, entry->name);
	if (path_depth(relative) > 1000)
		return error_new(ERR_FAILED, "cannot list %s: the directories go on without end",
				 descent->store->url);
	pthread_mutex_lock(&descent->lock);
	struct error *err = descent->visitor->failed
				    ? NULL
				    : call_visitor(relative, &entry->info, descent->visitor);
	if (entry->info.kind == STORE_DIR && !descent->visitor->skips)
		strlist_add(&descent->next_level, relative);
	pthread_mutex_unlock(&descent->lock);
	return err;
}

static struct error *descend_into(size_t index, void *arg)
{
	struct descent *descent = arg;
	const char *dir = descent->level.items[index];
	SCOPED(str_drop) char *key = path_join(descent->key, dir);
	SCOPED(level_release) struct level level = { 0 };
	TRY(list_level(descent->store, key, &(struct store_query){ .details = true }, level_add,
		       &level));
	for (size_t i = 0; i < level.count; i++)
		TRY(descend_visit(descent, dir, &level.items[i]));
	return NULL;
}

static struct error *walk_by_levels(struct store *store, const char *key, struct visitor *visitor)
{
	struct descent descent = { store, key, visitor, .lock = PTHREAD_MUTEX_INITIALIZER };
	struct error *err = NULL;
	strlist_add(&descent.level, "");
	while (!err && descent.level.count) {
		err = pool_for(descent.level.count, store_traits(store)->width, descend_into,
			       &descent);
		strlist_release(&descent.level);
		descent.level = descent.next_level;
		descent.next_level = (struct strlist){ 0 };
	}
	strlist_release(&descent.level);
	return err;
}

/* Only a back end with real directories can leave one unentered. */
static struct error *call_and_pass_skip_on(const char *name, const struct store_info *info,
					   void *arg)
{
	TRY(call_visitor(name, info, arg));
	return ((struct visitor *)arg)->skips ? error_new(ERR_SKIP, "skipped") : NULL;
}

/* As store_walk(), but with folder placeholders under their stored names. */
static struct error *walk_stored(struct store *store, const char *key, store_visit_fn *visit,
				 void *arg)
{
	struct backend *backend = store->backend;
	struct visitor visitor = { .visit = visit, .arg = arg };
	if (!backend->ops->walk)
		return walk_by_levels(store, key, &visitor);
	SCOPED(str_drop) char *path = store_path(store, key);
	return listing_result(&visitor,
			      backend->ops->walk(backend, path, NULL,
						 backend->traits.directories ? call_and_pass_skip_on
									     : call_visitor,
						 &visitor));
}

static struct error *note_any(const char *name, const struct store_info *info, void *found)
{
	(void)name, (void)info;
	*(bool *)found = true;
	return error_stop();
}

struct error *store_find(struct store *store, const char *key, struct store_info *out)
{
	SCOPED(error_drop) struct error *err = store_stat(store, key, out);
	/*
	 * A policy that allows a prefix need not allow the key of the same name, so a denial at the
	 * top may be wrong. If it is right, the listing fails too, and gives a better reason.
	 */
	bool may_be_prefix = error_is(err, ERR_NOT_FOUND) || (error_is(err, ERR_DENIED) && !*key);
	if (!may_be_prefix || store_traits(store)->directories)
		return TAKE(err);
	bool found = false;
	TRY(error_ignore(walk_stored(store, key, note_any, &found), ERR_STOP));
	*out = (struct store_info){ .kind = STORE_DIR };
	return found ? NULL : TAKE(err);
}

/* Without directories, any prefix can be listed, so only the bucket can be missing. */
struct error *store_check_bucket(struct store *store)
{
	struct backend *backend = store->backend;
	bool found;
	if (backend->traits.directories)
		return NULL;
	SCOPED(error_drop)
	struct error *err = backend->ops->list(
		backend, store->path, &(struct store_query){ .batch = 1 }, note_any, &found);
	if (!error_is(err, ERR_NOT_FOUND))
		return NULL;
	return error_hint(error_new(ERR_NOT_FOUND, "there is no such bucket or container: %s",
				    backend->url_prefix),
			  "check its name, and the endpoint or account; dsver makes no buckets");
}

/* Presents a placeholder as the directory that it stands for. */
static struct error *visit_placeholder_as_dir(const char *name, const struct store_info *info,
					      void *arg)
{
	const struct visitor *visitor = arg;
	size_t length = strlen(name);
	if (is_placeholder(name, info))
		length -= strlen(STORE_PLACEHOLDER_SUFFIX);
	else if (info->kind != STORE_DIR)
		return visitor->visit(name, info, visitor->arg);
	while (length && name[length - 1] == '/')
		length--;
	struct store_info dir = *info;
	dir.kind = STORE_DIR;
	SCOPED(str_drop) char *dir_name = str_slice(name, length);
	return length ? visitor->visit(dir_name, &dir, visitor->arg) : NULL;
}

struct error *store_walk(struct store *store, const char *key, store_visit_fn *visit, void *arg)
{
	if (store_traits(store)->directories)
		return error_ignore(walk_stored(store, key, visit, arg), ERR_STOP);
	struct visitor visitor = { .visit = visit, .arg = arg };
	return error_ignore(walk_stored(store, key, visit_placeholder_as_dir, &visitor), ERR_STOP);
}

struct dirs_walk {
	struct store *store;
	const struct strlist *dirs;
	store_visit_dirs_fn *visit;
	void *arg;
	size_t dir;
};

static struct error *visit_in_dir(const char *name, const struct store_info *info, void *arg)
{
	const struct dirs_walk *walk = arg;
	return walk->visit(walk->dir, name, info, walk->arg);
}

static struct error *walk_one_dir(size_t index, void *arg)
{
	struct dirs_walk walk = *(struct dirs_walk *)arg;
	walk.dir = index;
	return walk_stored(walk.store, walk.dirs->items[index], visit_in_dir, &walk);
}

static struct error *visit_if_in_dirs(const char *name, const struct store_info *info, void *arg)
{
	const struct dirs_walk *walk = arg;
	const char *last = walk->dirs->items[walk->dirs->count - 1];
	size_t length = strcspn(name, "/");
	SCOPED(str_drop) char *top = str_slice(name, length);
	/*
	 * Stop after the last directory. Names are compared without their slash, because Azure's
	 * hierarchical namespace sorts it before every other byte.
	 */
	if (strncmp(top, last, strlen(last)) > 0)
		return error_stop();
	ptrdiff_t dir = name[length] ? strlist_find(walk->dirs, top) : -1;
	return dir < 0 ? NULL : walk->visit((size_t)dir, name + length + 1, info, walk->arg);
}

struct error *walk_stored_dirs(struct store *store, const struct strlist *dirs,
			       store_visit_dirs_fn *visit, void *arg)
{
	struct backend *backend = store->backend;
	struct dirs_walk walk = { .store = store, .dirs = dirs, .visit = visit, .arg = arg };
	if (dirs->count < ONE_WALK_FROM || !backend->ops->walk || !backend->traits.seeks)
		return pool_for(dirs->count, backend->traits.width, walk_one_dir, &walk);
	/* Servers differ on whether a name comes after itself, so start a little early. */
	SCOPED(str_drop) char *after = str_slice(dirs->items[0], strlen(dirs->items[0]) - 1);
	return error_ignore(
		backend->ops->walk(backend, store->path, after, visit_if_in_dirs, &walk), ERR_STOP);
}

static struct error *visit_placeholder_in_dir(size_t dir, const char *name,
					      const struct store_info *info, void *arg)
{
	struct dirs_walk walk = *(struct dirs_walk *)arg;
	walk.dir = dir;
	return visit_placeholder_as_dir(name, info,
					&(struct visitor){ .visit = visit_in_dir, .arg = &walk });
}

struct error *store_walk_dirs(struct store *store, const struct strlist *dirs,
			      store_visit_dirs_fn *visit, void *arg)
{
	if (store_traits(store)->directories)
		return walk_stored_dirs(store, dirs, visit, arg);
	return walk_stored_dirs(store, dirs, visit_placeholder_in_dir,
				&(struct dirs_walk){ .visit = visit, .arg = arg });
}

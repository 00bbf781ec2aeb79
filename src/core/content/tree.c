#include "core/content/tree.h"

#include "base/path.h"
#include "base/pool.h"

struct dirs {
	struct store *store;
	struct strlist keys;
};

static struct error *make_dir(size_t index, void *arg)
{
	const struct dirs *dirs = arg;
	return store_make_dir(dirs->store, dirs->keys.items[index], false);
}

static struct error *make_private_dir(const char *dir, unsigned withheld, void *arg)
{
	const struct place *target = arg;
	SCOPED(str_drop) char *key = path_join(target->key, dir);
	return store_make_private_dir(target->store, key, withheld);
}

struct error *tree_make_dirs(struct place target, const struct filelist *files,
			     const struct filelist *whole)
{
	const struct store_traits *traits = store_traits(target.store);
	/* Without directories, a payload that has no file needs a placeholder to exist at all. */
	if (!files->count || (!traits->directories && !filelist_totals(files).files))
		return store_make_dir(target.store, target.key, false);
	if (!traits->directories)
		return NULL;
	TRY(filelist_each_private_dir(files, whole, make_private_dir, &target));
	struct dirs dirs = { target.store };
	SCOPED(str_drop) char *previous = NULL;
	for (size_t i = 0; i < files->count; i++) {
		const struct file *file = &files->items[i];
		SCOPED(str_drop)
		char *dir = file->is_dir ? str_copy(file->path) : path_dir(file->path);
		if (str_equal(dir, previous))
			continue;
		strlist_take(&dirs.keys, path_join(target.key, dir));
		str_replace(&previous, TAKE(dir));
	}
	strlist_sort(&dirs.keys);
	struct error *err =
		pool_for(dirs.keys.count, traits->local ? 1 : traits->width, make_dir, &dirs);
	strlist_release(&dirs.keys);
	return err;
}

static struct error *check_names_in(struct place target, const char *dir,
				    const struct strlist *expected)
{
	SCOPED(str_drop) char *key = path_join(target.key, dir);
	SCOPED(strlist_release) struct strlist found = { 0 };
	if (expected->count > 1)
		TRY(store_list_names(target.store, key, &found));
	for (size_t i = 0; expected->count > GREATER(found.count, 1) && i < expected->count; i++) {
		if (strlist_find(&found, expected->items[i]) >= 0)
			continue;
		SCOPED(str_drop) char *path = path_join(dir, expected->items[i]);
		return error_hint(
			error_new(ERR_FAILED,
				  "this file system takes %s for another name "
				  "beside it, as one does that ignores case",
				  path),
			"rename one of the two, or use a file system that tells them apart");
	}
	return NULL;
}

/* `files` are those below one directory, whose path and slash take `length` bytes of each. */
static struct error *check_names_below(struct place target, const struct file *files, size_t count,
				       size_t length)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	for (size_t i = 0, next; i < count; i = next) {
		const char *path = files[i].path;
		size_t end = length + strcspn(path + length, "/");
		for (next = i + 1;
		     path[end] && next < count && !strncmp(files[next].path, path, end + 1);)
			next++;
		strlist_take(&names, str_slice(path + length, end - length));
		if (path[end])
			TRY(check_names_below(target, files + i, next - i, end + 1));
	}
	SCOPED(str_drop) char *dir = str_slice(length ? files->path : "", length - (length > 0));
	return check_names_in(target, dir, &names);
}

/* The rules by which names are folded differ from system to system, so this counts the result. */
struct error *tree_check_names(struct place target, const struct filelist *files)
{
	if (!store_traits(target.store)->may_fold_names)
		return NULL;
	return check_names_below(target, files->items, files->count, 0);
}

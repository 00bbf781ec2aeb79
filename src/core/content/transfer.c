#include "core/content/transfer.h"

#include "base/path.h"
#include "base/pool.h"

#define RESTARTS 4

static struct error *check_may_write(const struct transfer *transfer)
{
	return transfer->may_write ? transfer->may_write(transfer->arg) : NULL;
}

static struct error *send_once(const struct transfer *transfer, const char *key,
			       struct content *content, const struct file *file, struct stamp *out)
{
	struct store_write how = { .mode = WRITE_DATA,
				   .size = file->size,
				   .executable = file->executable,
				   .exported = transfer->exported,
				   .stamp = out,
				   .withheld = file->withheld,
				   .is_bulk = true };
	SCOPED(sink_drop) struct sink *sink = NULL;
	struct detour *detour = transfer->detour;
	if (detour) {
		TRY(detour->open(detour, how, &sink));
		detour->was_ahead = detour->head.size;
		TRY(content_read_rest(content, file, &detour->head, sink));
	} else {
		TRY(store_write(transfer->store, key, &how, &sink));
		TRY(content_read(content, file, sink));
	}
	bool needless = false;
	if (transfer->is_needless)
		TRY(transfer->is_needless(transfer->arg, file, &needless));
	if (needless)
		return NULL;
	TRY(check_may_write(transfer));
	TRY(sink_finish(sink));
	if (detour)
		detour->is_finished = true;
	return NULL;
}

struct error *transfer_send(const struct transfer *transfer, const char *key,
			    struct content *content, const struct file *file, struct stamp *out)
{
	TRY(check_may_write(transfer));
	return WITH_RESTARTS(content->rereadable && !transfer->detour ? RESTARTS : 0,
			     send_once(transfer, key, content, file, out));
}

static bool is_shunned(const struct content *content, const struct file *file)
{
	const char *object = address_as(file->at, ADDRESS_OBJECT);
	if (object)
		return damage_covers_object(content->shunned, object);
	SCOPED(str_drop) char *key = place_key(&content->place, file);
	return damage_covers(content->shunned, key);
}

struct error *transfer_copy(const struct transfer *transfer, const char *key,
			    struct content *content, const struct file *file, bool rereads,
			    struct stamp *out)
{
	if (!content->place.store || file->symlinked || file->hardlinked)
		return error_new(ERR_UNSUPPORTED, "%s can only be sent", file->path);
	TRY(check_may_write(transfer));
	SCOPED(str_drop) char *from_key = place_key(&content->place, file);
	struct store_original from = { content->place.store, from_key,	       file->size,
				       file->stamp,	     content->custody, file->executable,
				       file->withheld };
	bool must_read = (store_traits(from.store)->local && (rereads || !file->hashed)) ||
			 (file->hashed && !file->stamp) || is_shunned(content, file);
	/* Reading a small file costs no more than a copy that is refused. */
	must_read |= transfer->saw_stale_stamp && *transfer->saw_stale_stamp && file->size <= MIB;
	if (!must_read) {
		struct error *err = store_copy(transfer->store, key, &from, out);
		if (transfer->saw_stale_stamp && error_is(err, ERR_CHANGED))
			*transfer->saw_stale_stamp = true;
		if (!error_catch(&err, ERR_CHANGED) && !error_catch(&err, ERR_NOT_FOUND))
			return err;
	}
	TRY(content_hash(content, file));
	from.stamp = NULL;
	return error_recast(store_copy(transfer->store, key, &from, out), ERR_NOT_FOUND,
			    ERR_DAMAGED);
}

struct placings placings_for(const struct content *content)
{
	struct placings placings = { content->files };
	if (content->listed)
		placings.items = memory_zeroed(content->files->count, sizeof(struct placing));
	return placings;
}

void placings_set(struct placings *placings, const struct file *file, const char *stamp,
		  struct address at)
{
	struct filelist *files = placings->files;
	struct filelist *strings = placings->items ? &placings->strings : files;
	struct placing placing = { filelist_keep(strings, stamp && *stamp ? stamp : NULL),
				   { filelist_keep(strings, at.text), at.kind } };
	size_t index = (size_t)(file - files->items);
	if (placings->items) {
		placings->items[index] = placing;
		return;
	}
	files->items[index].stamp = placing.stamp;
	files->items[index].at = placing.at;
}

void placings_release(struct placings *placings)
{
	free(TAKE(placings->items));
	filelist_release(&placings->strings);
}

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
	EACH_FILE (file, files) {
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
				  "this file system takes %s for another name beside it, as one "
				  "does that ignores case",
				  path),
			"rename one of the two, or use a file system that tells them apart");
	}
	return NULL;
}

/* `files` lie below one directory, whose path and slash are the first `length` bytes of each. */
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

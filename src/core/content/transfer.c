#include "core/content/transfer.h"

#include "base/path.h"
#include "base/pool.h"
#include "base/report.h"

#define RESTARTS 4

struct sending {
	struct store *store;
	const char *key;
	bool exported;
	const struct fill *fill; /* or NULL */
};

static void set_stamp(struct content *content, struct file *file, const struct stamp *stamp)
{
	file->stamp = filelist_keep(content->files, *stamp->text ? stamp->text : NULL);
}

static struct error *send_once(const struct sending *to, struct content *content, struct file *file)
{
	struct stamp stamp = { 0 };
	struct store_write how = { WRITE_DATA,
				   file->size,
				   file->executable,
				   to->exported,
				   to->exported ? NULL : &stamp,
				   file->withheld };
	SCOPED(sink_drop) struct sink *sink = NULL;
	TRY(store_write(to->store, to->key, &how, &sink));
	TRY(content_read(content, file, sink));
	bool needless = false;
	if (to->fill && to->fill->is_needless)
		TRY(to->fill->is_needless(to->fill->arg, &needless));
	if (needless)
		return NULL;
	if (to->fill && to->fill->may_write)
		TRY(to->fill->may_write(to->fill->arg));
	TRY(sink_finish(sink));
	if (how.stamp)
		set_stamp(content, file, &stamp);
	return NULL;
}

static struct error *send_file(const struct sending *to, struct content *content, struct file *file)
{
	struct error *err = send_once(to, content, file);
	for (int i = 0; i < RESTARTS && content->place.store && error_catch(&err, ERR_RESTART); i++)
		err = send_once(to, content, file);
	return err;
}

struct error *fill_send(struct store *store, const char *key, struct content *content,
			struct file *file, bool exported)
{
	return send_file(&(struct sending){ store, key, exported }, content, file);
}

/*
 * Links or copies a stored file. Its stamp vouches for it if it still holds; otherwise, and for a
 * `recheck`, its bytes are read and must match.
 */
static struct error *copy_checked(struct store *store, const char *key, struct content *origin,
				  struct file *original, bool recheck, struct stamp *out)
{
	SCOPED(str_drop) char *from_key = place_key(&origin->place, original);
	struct store_original from = { origin->place.store,
				       from_key,
				       original->size,
				       .custody = origin->custody,
				       .executable = original->executable,
				       .withheld = original->withheld };
	if (original->symlinked || original->hardlinked)
		return error_new(ERR_UNSUPPORTED, "%s has other names", from_key);
	bool cheap = store_traits(from.store)->local;
	bool must_read =
		(cheap && (recheck || !original->hashed)) || (original->hashed && !original->stamp);
	if (!must_read) {
		from.stamp = original->stamp;
		struct error *err = store_copy(store, key, &from, out);
		if (!error_catch(&err, ERR_CHANGED) && !error_catch(&err, ERR_NOT_FOUND))
			return err;
	}
	TRY(content_hash(origin, original));
	from.stamp = NULL;
	return error_recast(store_copy(store, key, &from, out), ERR_NOT_FOUND, ERR_DAMAGED);
}

static struct file *counterpart_of(const struct fill *fill, const struct file *file)
{
	struct file *old = fill->parent ? filelist_find(fill->parent->files, file->path) : NULL;
	return old && old->hashed && old->size == file->size && old->executable == file->executable
		       ? old
		       : NULL;
}

/* Whatever is wrong with the parent's file, the new version can do without it. */
static struct error *try_parent(const struct fill *fill, const char *key, struct content *content,
				struct file *file, bool *done)
{
	const struct file *old = counterpart_of(fill, file);
	if (!old)
		return NULL;
	if (!file->hashed)
		TRY(content_hash(content, file));
	if (!hash_equal(file->hash, old->hash))
		return NULL;
	struct stamp stamp = { 0 };
	struct file original = *old;
	original.withheld = file->withheld;
	struct error *err =
		copy_checked(fill->target.store, key, fill->parent, &original, true, &stamp);
	if (error_is(err, ERR_INTERRUPTED) || error_is(err, ERR_TRANSIENT))
		return err;
	*done = !err;
	if (*done)
		set_stamp(content, file, &stamp);
	error_free(err);
	return NULL;
}

static struct error *try_copy(const struct fill *fill, const char *key, struct content *content,
			      struct file *file, bool *done)
{
	if (!content->stored)
		return try_parent(fill, key, content, file, done);
	struct stamp stamp = { 0 };
	struct error *err =
		copy_checked(fill->target.store, key, content, file, fill->recheck, &stamp);
	/* The target's server may lack leave to read what we can. */
	if (error_catch(&err, ERR_UNSUPPORTED) || error_catch(&err, ERR_DENIED))
		return NULL;
	*done = !err;
	if (*done)
		set_stamp(content, file, &stamp);
	return err;
}

static struct error *fill_file(struct content *content, struct file *file, void *arg)
{
	const struct fill *fill = *(const struct fill **)arg;
	const struct store_traits *traits = store_traits(fill->target.store);
	SCOPED(str_drop) char *key = path_join(fill->target.key, file->path);
	bool done = false;
	if (fill->may_write)
		TRY(fill->may_write(fill->arg));
	if (traits->copies && content->place.store)
		TRY(try_copy(fill, key, content, file, &done));
	if (done) {
		report_progress(file->size);
		return NULL;
	}
	TRY(send_file(&(struct sending){ fill->target.store, key, false, fill }, content, file));
	/* A streamed file shows only now that it is unchanged, but a link still saves the space. */
	if (traits->copies && traits->local && !content->place.store)
		TRY(try_parent(fill, key, content, file, &done));
	return NULL;
}

struct error *fill_files(const struct fill *fill, struct content *content)
{
	content->echo = fill->target;
	content->echo_is_whole_tree = fill->whole_tree;
	return content_each(content, store_traits(fill->target.store)->width, fill_file, &fill);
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

struct error *fill_dirs(struct place target, const struct filelist *files)
{
	const struct store_traits *traits = store_traits(target.store);
	/* Without directories, a payload that has no file needs a placeholder to exist at all. */
	if (!files->count || (!traits->directories && !filelist_totals(files).files))
		return store_make_dir(target.store, target.key, false);
	if (!traits->directories)
		return NULL;
	TRY(filelist_each_private_dir(files, make_private_dir, &target));
	struct dirs dirs = { target.store };
	SCOPED(str_drop) char *previous = NULL;
	for (size_t i = 0; i < files->count; i++) {
		const struct file *file = &files->items[i];
		SCOPED(str_drop)
		char *dir = file->is_dir ? str_copy(file->path) : path_dir(file->path);
		if (file->excluded || str_equal(dir, previous))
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
		bool wanted = !files[i].excluded;
		for (next = i + 1;
		     path[end] && next < count && !strncmp(files[next].path, path, end + 1); next++)
			wanted |= !files[next].excluded;
		if (wanted)
			strlist_take(&names, str_slice(path + length, end - length));
		if (wanted && path[end])
			TRY(check_names_below(target, files + i, next - i, end + 1));
	}
	SCOPED(str_drop) char *dir = str_slice(length ? files->path : "", length - (length > 0));
	return check_names_in(target, dir, &names);
}

/* The rules by which names are folded differ from system to system, so this counts the result. */
struct error *fill_check_names(struct place target, const struct filelist *files)
{
	if (!store_traits(target.store)->may_fold_names)
		return NULL;
	return check_names_below(target, files->items, files->count, 0);
}

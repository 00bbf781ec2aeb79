#include "store/store.h"

/* The operations that go straight to the back end, and what back ends share. */
#include <stdio.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/report.h"
#include "store/internal.h"

unsigned store_unanswered(const struct store *store)
{
	return store->backend->unanswered;
}

uint8_t store_withheld_by(unsigned mode, bool is_dir)
{
	unsigned needed = is_dir ? 05 : 04;
	return (uint8_t)(((mode >> 3 & needed) == needed ? 0 : 070) |
			 ((mode & needed) == needed ? 0 : 007));
}

void stamp_set(struct stamp *stamp, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	/*
	 * A stamp that does not fit becomes unknown. A part of it would match nothing, or too much.
	 */
	if (vsnprintf(stamp->text, sizeof(stamp->text), format, args) >= (int)sizeof(stamp->text))
		stamp->text[0] = '\0';
	va_end(args);
}

char *backend_temp_path(const char *path)
{
	char token[TOKEN_SIZE];
	random_token(token);
	return str_format("%.*s" STORE_TEMP_PREFIX "%s", (int)(path_base(path) - path), path,
			  token);
}

struct error *store_stat(struct store *store, const char *key, struct store_info *out)
{
	SCOPED(str_drop) char *path = store_path(store, key);
	*out = (struct store_info){ .kind = STORE_DIR };
	if (!*path)
		return NULL; /* the top of a bucket */
	out->kind = STORE_FILE;
	return store->backend->ops->stat(store->backend, path, out);
}

struct error *store_touch(struct store *store, const char *key)
{
	if (!store->backend->ops->touch)
		return store_put(store, key, "", 0, WRITE_DATA);
	SCOPED(str_drop) char *path = store_path(store, key);
	return store->backend->ops->touch(store->backend, path);
}

/* A `top` of NULL stands for the directory of the first key. */
static struct error *flush(struct store *store, char *const keys[], size_t count, const char *top)
{
	if (!store->backend->ops->flush || !count)
		return NULL;
	SCOPED(strlist_release) struct strlist paths = { 0 };
	for (size_t i = 0; i < count; i++)
		strlist_take(&paths, store_path(store, keys[i]));
	SCOPED(str_drop) char *dir = path_dir(paths.items[0]);
	return store->backend->ops->flush(store->backend, paths.items, count, top ? top : dir);
}

struct error *store_flush(struct store *store, char *const keys[], size_t count)
{
	return flush(store, keys, count, NULL);
}

struct error *store_flush_scattered(struct store *store, const struct strlist *keys)
{
	SCOPED(str_drop) char *top = path_dir(store->path);
	return flush(store, keys->items, keys->count, top);
}

struct error *store_flush_one(struct store *store, const char *key)
{
	SCOPED(str_drop) char *own = str_copy(key);
	return store_flush(store, &own, 1);
}

struct error *store_copy(struct store *store, const char *key, const struct store_original *from,
			 struct stamp *out)
{
	struct backend *backend = store->backend, *origin = from->store->backend;
	if (!backend->traits.copies || origin->ops != backend->ops)
		return error_new(ERR_UNSUPPORTED, "%s cannot copy from %s", store->url,
				 from->store->url);
	SCOPED(str_drop) char *path = store_path(store, key);
	SCOPED(str_drop) char *origin_path = store_path(from->store, from->key);
	struct store_original whole = *from;
	whole.key = origin_path;
	*out = (struct stamp){ 0 };
	return backend->ops->copy(backend, path, origin, &whole, out);
}

struct error *store_rename(struct store *store, const char *from, const char *to)
{
	if (!store->backend->traits.renames)
		return error_new(ERR_UNSUPPORTED, "%s cannot rename", store->url);
	SCOPED(str_drop) char *from_path = store_path(store, from);
	SCOPED(str_drop) char *to_path = store_path(store, to);
	return store->backend->ops->rename(store->backend, from_path, to_path);
}

struct error *store_make_dir(struct store *store, const char *key, bool durable)
{
	struct backend *backend = store->backend;
	SCOPED(str_drop) char *path = store_path(store, key);
	if (backend->ops->make_dir)
		return backend->ops->make_dir(backend, path, durable);
	SCOPED(str_drop) char *placeholder = str_format("%s/", path);
	return backend->ops->put(backend, placeholder, &(struct store_write){ .mode = WRITE_DATA },
				 (struct span){ "", 0 });
}

struct error *store_make_private_dir(struct store *store, const char *key, unsigned withheld)
{
	if (!store->backend->ops->make_private_dir)
		return NULL;
	SCOPED(str_drop) char *path = store_path(store, key);
	return store->backend->ops->make_private_dir(store->backend, path, withheld);
}

struct error *store_open_up_dir(struct store *store, const char *key, unsigned withheld)
{
	if (!store->backend->ops->open_up_dir)
		return NULL;
	SCOPED(str_drop) char *path = store_path(store, key);
	return store->backend->ops->open_up_dir(store->backend, path, withheld);
}

bool store_is_being_written(struct store *store, const char *key)
{
	SCOPED(str_drop) char *path = store_path(store, key);
	return store->backend->ops->is_being_written &&
	       store->backend->ops->is_being_written(store->backend, path);
}

struct error *store_abort_uploads_strictly(struct store *store, const char *key, int64_t before)
{
	if (!store->backend->ops->abort_uploads)
		return NULL;
	SCOPED(str_drop) char *path = store_path(store, key);
	return store->backend->ops->abort_uploads(store->backend, path, before);
}

struct error *store_abort_uploads(struct store *store, const char *key, int64_t before)
{
	SCOPED(error_drop) struct error *err = store_abort_uploads_strictly(store, key, before);
	if (!error_is(err, ERR_DENIED) && !error_is(err, ERR_UNSUPPORTED))
		return TAKE(err);
	report_warning("%s", err->message);
	return NULL;
}

bool store_keeps_uploads(const struct store *store)
{
	return store->backend->ops->abort_uploads != NULL;
}

bool store_keeps_removed(struct store *store)
{
	return store->backend->ops->keeps_removed &&
	       store->backend->ops->keeps_removed(store->backend);
}

bool store_removes_singly(const struct store *store)
{
	return store->backend->removes_singly;
}

struct error *store_describe(struct store *store, store_fact_fn *tell, void *arg)
{
	struct backend *backend = store->backend;
	if (backend->ops->describe)
		return backend->ops->describe(backend, tell, arg);
	tell("endpoint", backend->traits.local ? "a local file system" : "a FUSE mount", arg);
	return NULL;
}

struct error *backend_point_to_doctor(struct error *err)
{
	bool points_there = err && err->hint && strstr(err->hint, DOCTOR_HINT);
	return points_there ? err : error_add_hint(err, DOCTOR_HINT);
}

struct error *backend_changed_meanwhile(const struct backend *backend, const char *path)
{
	return error_new(ERR_CHANGED, "%s%s changed while it was being read", backend->url_prefix,
			 path);
}

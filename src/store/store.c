/* Stores as places, and the operations that go straight to the back end. */
#include <stdio.h>

#include "base/clock.h"
#include "base/path.h"
#include "store/internal.h"

struct store *store_new(struct backend *backend, const char *path)
{
	struct store *store = NEW(struct store);
	backend->references++;
	store->backend = backend;
	store->path = str_copy(path);
	store->url = str_format("%s%s", backend->url_prefix, path);
	return store;
}

char *store_path(const struct store *store, const char *key)
{
	return path_join(store->path, key);
}

struct store *store_child(struct store *store, const char *key)
{
	SCOPED(str_drop) char *path = store_path(store, key);
	return store_new(store->backend, path);
}

void store_climb(struct store **store)
{
	SCOPED(store_drop) struct store *child = *store;
	SCOPED(str_drop) char *path = path_dir(child->path);
	*store = str_equal(path, child->path) ? NULL : store_new(child->backend, path);
}

struct store *store_resolved(struct store *store)
{
	SCOPED(str_drop)
	char *path = *store->backend->url_prefix ? str_copy(store->path) : path_real(store->path);
	return store_new(store->backend, path);
}

void store_free(struct store *store)
{
	struct backend *backend = store->backend;
	if (--backend->references == 0) {
		SCOPED(str_drop) char *url_prefix = backend->url_prefix;
		SCOPED(str_drop) char *identity = backend->identity;
		backend->ops->free(backend);
	}
	free(store->path);
	free(store->url);
	free(store);
}

const struct store_traits *store_traits(const struct store *store)
{
	return &store->backend->traits;
}

const char *store_name(const struct store *store)
{
	return path_base(store->path);
}

const char *store_url(const struct store *store)
{
	return store->url;
}

char *store_key_url(const struct store *store, const char *key)
{
	return path_join(store->url, key);
}

char *store_canonical_url(const struct store *store)
{
	const struct backend *backend = store->backend;
	const char *prefix = backend->identity ? backend->identity : backend->url_prefix;
	return *prefix ? str_format("%s%s", prefix, store->path) : path_real(store->path);
}

bool store_contains(const struct store *outer, const struct store *inner)
{
	SCOPED(str_drop) char *outer_url = store_canonical_url(outer);
	SCOPED(str_drop) char *inner_url = store_canonical_url(inner);
	return path_below(inner_url, outer_url) != NULL;
}

unsigned store_unanswered(const struct store *store)
{
	return store->backend->unanswered;
}

uint8_t store_withheld_by(unsigned mode, bool is_dir)
{
	unsigned needed = is_dir ? 05 : 04;
	return ((mode >> 3 & needed) == needed ? 0 : 070) | ((mode & needed) == needed ? 0 : 007);
}

void stamp_set(struct stamp *stamp, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	/* Half a stamp would match nothing, or too much. */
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

struct error *store_flush(struct store *store, char *const keys[], size_t count)
{
	if (!store->backend->ops->flush || !count)
		return NULL;
	SCOPED(strlist_release) struct strlist paths = { 0 };
	for (size_t i = 0; i < count; i++)
		strlist_take(&paths, store_path(store, keys[i]));
	return store->backend->ops->flush(store->backend, paths.items, count);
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

bool store_is_being_written(struct store *store, const char *key)
{
	SCOPED(str_drop) char *path = store_path(store, key);
	return store->backend->ops->is_being_written &&
	       store->backend->ops->is_being_written(store->backend, path);
}

struct error *store_abort_uploads(struct store *store, const char *key, int64_t before)
{
	if (!store->backend->ops->abort_uploads)
		return NULL;
	SCOPED(str_drop) char *path = store_path(store, key);
	return store->backend->ops->abort_uploads(store->backend, path, before);
}

bool store_keeps_removed(struct store *store)
{
	return store->backend->ops->keeps_removed &&
	       store->backend->ops->keeps_removed(store->backend);
}

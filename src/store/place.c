/* A store as a place in a back end: making one, and its paths and URLs. No request is sent. */
#include <inttypes.h>

#include "base/hash.h"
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
		SCOPED(str_drop) char *server = backend->server;
		SCOPED(str_drop) char *stranger = backend->stranger;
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

char *store_server_id(const struct store *store)
{
	const char *server = store->backend->server;
	return server ? str_format("%016" PRIx64, hash_short(server, strlen(server))) : NULL;
}

bool store_contains(const struct store *outer, const struct store *inner)
{
	SCOPED(str_drop) char *outer_url = store_canonical_url(outer);
	SCOPED(str_drop) char *inner_url = store_canonical_url(inner);
	const char *server = outer->backend->server;
	return path_below(inner_url, outer_url) &&
	       (!server || str_equal(server, inner->backend->server));
}

#include "core/pool/objects.h"

#include "base/path.h"
#include "core/pool/cache.h"

#define NEARLY_EMPTY_CACHE MIB

char *object_name(const char *dir, const char *token, size_t number, const char *suffix)
{
	return str_format("%s%s%s.%zu%s", dir, *dir ? "/" : "", token, number, suffix);
}

bool object_same_writer(const char *one, const char *other)
{
	return !strncmp(path_base(one), path_base(other), strcspn(path_base(one), ".") + 1);
}

char *object_key(const char *name)
{
	return path_join(OBJECTS_DIR, name);
}

const char *object_at_key(const char *key)
{
	return path_below(key, OBJECTS_DIR);
}

size_t object_largest(const struct dataset *dataset)
{
	return STORE_MAX_RANGE - (dataset_is_encrypted(dataset) ? STORE_MAX_RANGE / 64 : 0);
}

struct error *object_open(const struct dataset *dataset, const char *name, struct source **out)
{
	SCOPED(str_drop) char *key = object_key(name);
	return store_read(keyring_store(dataset), key, SIZE_UNKNOWN, NULL, out);
}

struct error *object_read_around(const struct dataset *dataset, const char *name, uint64_t offset,
				 size_t length, struct buffer *out, struct hole *hole)
{
	SCOPED(str_drop) char *key = object_key(name);
	return store_read_around(keyring_store(dataset), key, offset, length, out, hole);
}

struct error *object_read(const struct dataset *dataset, const char *name, uint64_t offset,
			  size_t length, struct buffer *out)
{
	if (object_cache_read(dataset->cache, name, offset, length, out))
		return NULL;
	SCOPED(str_drop) char *key = object_key(name);
	return store_read_range(keyring_store(dataset), key, offset, length, out);
}

struct error *object_read_to_keep(const struct dataset *dataset, const char *name, uint64_t offset,
				  size_t length, struct buffer *out)
{
	size_t start = out->size;
	TRY(object_read(dataset, name, offset, length, out));
	size_t got = out->size - start;
	object_cache_keep(dataset->cache, name, offset,
			  (struct span){ buffer_text(out) + start, got });
	if (!offset && got < length)
		object_cache_keep_size(dataset->cache, name, got, 0);
	return NULL;
}

struct error *object_read_to_keep_if_room(const struct dataset *dataset, const char *name,
					  uint64_t offset, size_t length, struct buffer *out)
{
	return dataset->series || object_cache_bytes(dataset->cache) < NEARLY_EMPTY_CACHE
		       ? object_read_to_keep(dataset, name, offset, length, out)
		       : object_read(dataset, name, offset, length, out);
}

bool object_recall(const struct dataset *dataset, const char *name, struct buffer *out)
{
	return dataset->memo && dataset->memo->recall(dataset->memo, dataset, name, out);
}

void object_remember(const struct dataset *dataset, const char *name, struct span bytes)
{
	if (dataset->memo)
		dataset->memo->remember(dataset->memo, dataset, name, bytes);
}

struct error *object_stat(const struct dataset *dataset, const char *name, struct store_info *out)
{
	SCOPED(str_drop) char *key = object_key(name);
	return store_stat(keyring_store(dataset), key, out);
}

struct store *objects_in_place(const struct dataset *dataset)
{
	return store_child(dataset->store, OBJECTS_DIR);
}

struct error *objects_find(const struct dataset *dataset)
{
	return store_find(dataset->store, OBJECTS_DIR, &(struct store_info){ 0 });
}

struct error *objects_list(struct dataset *dataset, struct inventory *inventory)
{
	return inventory_add(inventory, dataset, OBJECTS_DIR);
}

struct error *objects_check_own(const struct dataset *dataset)
{
	struct store_info info = { 0 };
	if (store_traits(dataset->store)->directories)
		TRY(error_ignore(store_stat(dataset->store, OBJECTS_DIR, &info), ERR_NOT_FOUND));
	return info.symlinked ? error_new(ERR_CONFLICT, OBJECTS_DIR " is a symbolic link") : NULL;
}

struct error *objects_delete(const struct dataset *dataset, const struct strlist *keys)
{
	return store_remove_files(dataset->store, keys);
}

void objects_tidy(const struct dataset *dataset, struct strlist *dirs, struct strlist *except)
{
	strlist_sort(dirs);
	strlist_sort(except);
	for (size_t i = dirs->count; i--;) {
		const char *dir = dirs->items[i];
		if (object_at_key(dir) && strlist_find(except, dir) < 0)
			store_tidy(dataset->store, dir);
	}
}

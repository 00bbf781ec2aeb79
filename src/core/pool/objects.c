#include "core/pool/objects.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "base/pool.h"
#include "core/pool/cache.h"

struct walk {
	struct inventory *inventory;
	const char *key;
	bool has_directories;
	bool asks_if_cold;
	struct store *store;
	struct {
		size_t *items, count, capacity;
	} doubtful; /* the numbers of the items that may be in cold storage */
};

struct span inventory_identity(const char *key)
{
	if (!str_after(key, OBJECTS_DIR "/"))
		return (struct span){ key, strlen(key) };
	const char *name = path_base(key), *dot = strchr(name, '.');
	return (struct span){ name, dot ? (size_t)(dot - name) + 1 + strcspn(dot + 1, ".")
					: strlen(name) };
}

void inventory_add_item(struct inventory *inventory, struct inventory_item item)
{
	struct span identity = inventory_identity(item.key);
	index_add(&inventory->index, index_hash(identity.data, identity.size),
		  (uint32_t)inventory->count);
	item.key = filelist_keep(&inventory->strings, item.key);
	item.stamp = filelist_keep(&inventory->strings, inventory->with_stamps ? item.stamp : NULL);
	ARRAY_PUSH(inventory, item);
}

static struct error *note_item(const char *name, const struct store_info *info, void *arg)
{
	struct walk *walk = arg;
	struct inventory *inventory = walk->inventory;
	bool is_dir = info->kind == STORE_DIR;
	TRY(interrupt_check());
	SCOPED(str_drop) char *key = path_join(walk->key, name);
	if (is_dir && !info->symlinked)
		strlist_add(&inventory->dirs, key);
	if (is_dir && walk->has_directories)
		return NULL;
	if (is_dir)
		str_replace(&key, str_format("%s" STORE_PLACEHOLDER_SUFFIX, key));
	if (info->may_be_cold && walk->asks_if_cold)
		ARRAY_PUSH(&walk->doubtful, inventory->count);
	struct inventory_item item = { key,
				       info->stamp.text,
				       .modified = info->modified,
				       .cold = info->cold,
				       .size = is_dir ? 0 : info->size,
				       .file_id = info->hardlinked ? info->file_id : 0,
				       .special = info->kind == STORE_SPECIAL,
				       .symlinked = info->symlinked,
				       .placeholder = is_dir };
	inventory_add_item(inventory, item);
	return NULL;
}

static struct error *ask_if_cold(size_t index, void *arg)
{
	const struct walk *walk = arg;
	struct inventory_item *item = &walk->inventory->items[walk->doubtful.items[index]];
	struct store_info info = { 0 };
	TRY(error_ignore(store_stat(walk->store, item->key, &info), ERR_NOT_FOUND));
	item->cold = info.cold;
	return NULL;
}

struct error *inventory_add(struct inventory *inventory, struct dataset *dataset, const char *key)
{
	const struct store_traits *traits = store_traits(dataset->store);
	struct walk walk = { inventory, key, traits->directories,
			     inventory->with_stamps && str_equal(key, OBJECTS_DIR),
			     dataset->store };
	struct error *err = store_walk(dataset->store, key, note_item, &walk);
	if (!err)
		err = pool_for(walk.doubtful.count, traits->width, ask_if_cold, &walk);
	free(walk.doubtful.items);
	return err;
}

struct inventory_item *inventory_next(const struct inventory *inventory, const char *key,
				      size_t *tried)
{
	struct span wanted = inventory_identity(key);
	uint64_t hash = index_hash(wanted.data, wanted.size);
	for (const uint32_t *at; (at = index_next(&inventory->index, hash, tried));) {
		struct span found = inventory_identity(inventory->items[*at].key);
		if (found.size == wanted.size && !memcmp(found.data, wanted.data, found.size))
			return &inventory->items[*at];
	}
	return NULL;
}

struct inventory_item *inventory_find(const struct inventory *inventory, const char *key)
{
	struct inventory_item *item, *best = NULL;
	for (size_t tried = 0; (item = inventory_next(inventory, key, &tried));)
		if (str_equal(item->key, key) ||
		    (!best && !str_ends_with(item->key, STANDBY_SUFFIX)))
			best = item;
	return best;
}

uint64_t inventory_size_inside(const struct dataset *dataset, const struct inventory_item *item)
{
	return dataset_is_encrypted(dataset) && object_at_key(item->key)
		       ? sealed_size_inside(item->key, item->size)
		       : item->size;
}

void inventory_release(struct inventory *inventory)
{
	free(inventory->items);
	strlist_release(&inventory->dirs);
	index_release(&inventory->index);
	filelist_release(&inventory->strings);
	*inventory = (struct inventory){ 0 };
}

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

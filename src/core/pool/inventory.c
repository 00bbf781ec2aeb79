#include "core/pool/inventory.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "base/pool.h"
#include "core/dataset/keyring.h"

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
	return dataset_is_encrypted(dataset) && path_below(item->key, OBJECTS_DIR)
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

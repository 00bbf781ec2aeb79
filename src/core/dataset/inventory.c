#include "core/dataset/inventory.h"

#include "base/interrupt.h"
#include "base/path.h"

struct walk {
	struct inventory *inventory;
	const char *key;
	bool has_directories;
};

static struct error *note_item(const char *name, const struct store_info *info, void *arg)
{
	const struct walk *walk = arg;
	struct inventory *inventory = walk->inventory;
	bool is_dir = info->kind == STORE_DIR;
	TRY(interrupt_check());
	if (is_dir && walk->has_directories)
		return NULL;
	SCOPED(str_drop) char *key = path_join(walk->key, name);
	if (is_dir)
		str_replace(&key, str_format("%s" STORE_PLACEHOLDER_SUFFIX, key));
	index_add(&inventory->index, index_hash(key, strlen(key)), (uint32_t)inventory->count);
	ARRAY_PUSH(inventory, (struct inventory_item){
				      .key = filelist_keep(&inventory->strings, key),
				      .stamp = filelist_keep(&inventory->strings, info->stamp.text),
				      .size = is_dir ? 0 : info->size,
				      .special = info->kind == STORE_SPECIAL,
				      .placeholder = is_dir,
			      });
	return NULL;
}

struct error *inventory_add(struct inventory *inventory, struct dataset *dataset, const char *key)
{
	struct walk walk = { inventory, key, store_traits(dataset->store)->directories };
	return store_walk(dataset->store, key, note_item, &walk);
}

struct inventory_item *inventory_find(const struct inventory *inventory, const char *key)
{
	uint64_t hash = index_hash(key, strlen(key));
	const uint32_t *at;
	for (size_t tried = 0; (at = index_next(&inventory->index, hash, &tried));)
		if (str_equal(inventory->items[*at].key, key))
			return &inventory->items[*at];
	return NULL;
}

void inventory_release(struct inventory *inventory)
{
	free(inventory->items);
	index_release(&inventory->index);
	filelist_release(&inventory->strings);
	*inventory = (struct inventory){ 0 };
}

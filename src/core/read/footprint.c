#include "core/read/footprint.h"

#include "base/path.h"
#include "core/dataset/name.h"
#include "core/pool/objects.h"
#include "core/read/usage.h"

/* A version that was asked about is labelled by its place in the list, from 1. */
#define OTHER_VERSION (UINT32_MAX - 2)
#define ARCHIVE (UINT32_MAX - 1)
#define BOOKKEEPING UINT32_MAX

struct measuring {
	const struct strlist *names;
	bool are_all, found_objects;
	struct inventory inventory;
	struct usage usage;
};

static void measuring_release(struct measuring *measuring)
{
	usage_release(&measuring->usage);
	inventory_release(&measuring->inventory);
}

void footprint_release(struct footprint *footprint)
{
	free(TAKE(footprint->holdings));
}

static uint32_t label_of_version(void *arg, const char *name)
{
	ptrdiff_t at = strlist_find(((struct measuring *)arg)->names, name);
	return at < 0 ? OTHER_VERSION : (uint32_t)at + 1;
}

/* Gives 0 for what is left over, and for objects, which only the manifests can account for. */
static uint32_t label_of_key(struct measuring *measuring, const char *key)
{
	const char *outcome = path_below(key, MANIFESTS_DIR),
		   *within = path_below(key, RECORDS_DIR);
	if (within && str_after(path_base(key), STORE_TEMP_PREFIX))
		return 0;
	if (path_below(key, ARCHIVE_DIR))
		return ARCHIVE;
	if (within && !outcome)
		return path_below(key, TAGS_DIR) || path_below(key, TAG_LOG_DIR) ||
				       path_below(key, KEYS_DIR) || path_depth(within) == 1
			       ? BOOKKEEPING
			       : 0;

	SCOPED(str_drop)
	char *name = outcome ? name_leading(outcome) : str_slice(key, strcspn(key, "/"));
	uint32_t label = name ? label_of_version(measuring, name) : OTHER_VERSION;
	bool is_void = label == OTHER_VERSION && measuring->are_all && name &&
		       name_time(name) != TIME_NONE;
	return is_void ? 0 : label;
}

static int compare_file_ids(const void *a, const void *b)
{
	uint64_t one = ((const struct inventory_item *)a)->file_id,
		 other = ((const struct inventory_item *)b)->file_id;
	return (one > other) - (one < other);
}

/*
 * Gives the size and all the users of a file to one of its links. This reorders the items, so none
 * can be looked up afterwards.
 */
static void join_hard_links(struct inventory *inventory)
{
	ARRAY_SORT(inventory, compare_file_ids);
	for (size_t i = 1; i < inventory->count; i++) {
		struct inventory_item *item = &inventory->items[i];
		if (item->file_id && item->file_id == item[-1].file_id) {
			labels_add(&item->users, item[-1].users);
			item[-1].size = 0;
		}
	}
}

static struct error *label_all(struct dataset *dataset, struct measuring *measuring)
{
	struct inventory *inventory = &measuring->inventory;
	for (struct inventory_item *item = inventory->items;
	     item < inventory->items + inventory->count; item++) {
		uint32_t label = label_of_key(measuring, item->key);
		item->users = (struct labels){ label, label };
		item->size = item->symlinked ? 0 : item->size;
		measuring->found_objects |= object_at_key(item->key) != NULL;
	}
	measuring->usage = (struct usage){ dataset, inventory, label_of_version, measuring };
	return measuring->found_objects ? usage_mark(&measuring->usage) : NULL;
}

struct error *footprint_measure(struct dataset *dataset, const struct strlist *names, bool are_all,
				struct footprint *out)
{
	SCOPED(measuring_release) struct measuring measuring = { names, are_all };
	struct inventory *inventory = &measuring.inventory;
	*out = (struct footprint){ .holdings =
					   memory_zeroed(names->count, sizeof(*out->holdings)) };
	TRY(inventory_add(inventory, dataset, ""));
	SCOPED(error_drop) struct error *damage = label_all(dataset, &measuring);
	out->found_objects = measuring.found_objects;
	if (damage && damage->kind != ERR_DAMAGED)
		return TAKE(damage);
	for (size_t i = 0; damage && i < inventory->count; i++)
		if (object_at_key(inventory->items[i].key))
			inventory->items[i].users = (struct labels){ BOOKKEEPING, BOOKKEEPING };
	for (const struct inventory_item *item = inventory->items;
	     item < inventory->items + inventory->count; item++) {
		bool is_freed = item->users.last <= names->count && !item->placeholder &&
				object_at_key(item->key) &&
				!usage_is_suspended(&measuring.usage, item->key);
		if (item->users.first == OTHER_VERSION && object_at_key(item->key))
			out->unlisted += item->size;
		out->objects_freed += is_freed;
		out->object_bytes_freed += is_freed ? item->size : 0;
	}

	join_hard_links(inventory);
	for (const struct inventory_item *item = inventory->items;
	     item < inventory->items + inventory->count; item++) {
		uint32_t last = item->users.last;
		out->stored += item->size;
		out->archives += last == ARCHIVE ? item->size : 0;
		out->leftovers += last ? 0 : item->size;
		if (last && last <= names->count) {
			out->holdings[last - 1].frees += item->size;
			out->holdings[last - 1].exclusive +=
				item->users.first == last ? item->size : 0;
		}
	}
	return TAKE(damage);
}

/* The folders of other versions need no listing: a file with more links is known to be shared. */
struct error *footprint_shared(struct dataset *dataset, const char *name, uint64_t *out)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	SCOPED(measuring_release) struct measuring measuring = { &names };
	struct inventory *inventory = &measuring.inventory;
	strlist_add(&names, name);
	TRY(inventory_add(inventory, dataset, name));
	SCOPED(str_drop) char *marker = dataset_marker_key(dataset, name);
	if (inventory_find(inventory, marker))
		TRY(objects_list(dataset, inventory));
	TRY(label_all(dataset, &measuring));
	*out = 0;
	for (const struct inventory_item *item = inventory->items;
	     item < inventory->items + inventory->count; item++)
		if (item->users.first == 1 && (item->users.last != 1 || item->file_id))
			*out += item->size;
	return NULL;
}

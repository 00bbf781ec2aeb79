/* Finding the objects of a shared version's files, when their names are lost with a page. */
#include "base/path.h"
#include "core/layout/patch.h"

struct candidates {
	const struct inventory_item **items; /* NULL once an entry has taken it */
	size_t count, capacity;
};

/* Objects are numbered as they are written, which is roughly in the order of their files. */
static int compare_by_number(const void *a, const void *b)
{
	struct span one = inventory_identity((*(const struct inventory_item *const *)a)->key),
		    other = inventory_identity((*(const struct inventory_item *const *)b)->key);
	return one.size != other.size ? (one.size > other.size) - (one.size < other.size)
				      : memcmp(one.data, other.data, one.size);
}

/* `hashes` has a file for each object, which gets its hash when it is first read. */
static struct error *locate_entry(struct candidates *objects, struct content *hashes,
				  struct file *entry)
{
	SCOPED(str_drop) char *dir = path_dir(entry->path);
	for (size_t i = 0; i < objects->count; i++) {
		const struct file *object = &hashes->files->items[i];
		if (!objects->items[i] || !file_same_size(object, entry))
			continue;
		SCOPED(str_drop) char *its_dir = path_dir(object->path);
		if (!str_equal(dir, its_dir))
			continue;
		if (!object->hashed)
			TRY(error_ignore(content_hash(hashes, object), ERR_DAMAGED));
		if (!file_same_bytes(object, entry))
			continue;
		entry->at = (struct address){ object->path, ADDRESS_OBJECT };
		entry->stamp = TAKE(objects->items[i])->stamp;
		break;
	}
	return NULL;
}

/* Looks among the objects of the page's own writer, or else among all the others. */
static struct error *locate_among(const struct mending *mending, const struct page_draft *draft,
				  bool own)
{
	struct candidates objects = { 0 };
	SCOPED(filelist_release) struct filelist files = { 0 };
	for (size_t i = 0; i < draft->objects->count; i++)
		if (object_same_writer(draft->objects->items[i].key, draft->name) == own)
			ARRAY_PUSH(&objects, &draft->objects->items[i]);
	ARRAY_SORT(&objects, compare_by_number);
	for (size_t i = 0; i < objects.count; i++)
		ARRAY_PUSH(&files, (struct file){ object_at_key(objects.items[i]->key),
						  .size = objects.items[i]->size });
	SCOPED(store_drop) struct store *pool = objects_in_place(mending->dataset);
	SCOPED(content_drop)
	struct content *hashes = content_of_place((struct place){ pool, "" }, &files, true);
	struct error *err = NULL;
	for (size_t i = 0; !err && i < draft->entries->count; i++)
		if (own || !draft->entries->items[i].at.text)
			err = locate_entry(&objects, hashes, &draft->entries->items[i]);
	free(objects.items);
	return err;
}

struct error *shared_locate(const struct mending *mending, const struct page_draft *draft)
{
	TRY(locate_among(mending, draft, true));
	return locate_among(mending, draft, false);
}

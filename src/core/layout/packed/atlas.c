#include "core/layout/packed/atlas.h"

#include "base/interrupt.h"
#include "base/pool.h"
#include "core/layout/packed/extent.h"
#include "core/layout/packed/slicer.h"

void atlas_release(struct atlas *atlas)
{
	for (size_t i = 0; i < atlas->packs.count; i++)
		toc_release(&atlas->packs.items[i].toc);
	free(atlas->packs.items);
	free(atlas->items);
	index_release(&atlas->by_digest);
	index_release(&atlas->by_landmark);
	free(atlas->steps.items);
	index_release(&atlas->by_step);
}

static struct error *read_table(size_t index, void *arg)
{
	const struct atlas *atlas = arg;
	struct listed_pack *pack = &atlas->packs.items[index];
	TRY(interrupt_check());
	TRY(error_ignore(toc_read(atlas->dataset, pack->name,
				  inventory_size_inside(atlas->dataset, pack->item), &pack->toc),
			 ERR_NOT_FOUND, ERR_DENIED));
	if (toc_check_label(&pack->toc, pack->name) == TOC_OTHER_LABEL)
		toc_release(&pack->toc);
	return NULL;
}

static int compare_newest_first(const void *a, const void *b)
{
	int64_t one = ((const struct listed_pack *)a)->item->modified,
		other = ((const struct listed_pack *)b)->item->modified;
	return (one < other) - (one > other);
}

static uint64_t hash_of_step(uint64_t landmark, size_t size)
{
	const uint64_t parts[] = { landmark & ~LANDMARK_LAST, size };
	return index_hash(parts, sizeof(parts));
}

static bool add_once(struct index *index, uint64_t hash)
{
	bool is_new = !index_next(index, hash, &(size_t){ 0 });
	if (is_new)
		index_add(index, hash, 0);
	return is_new;
}

static void add_step(struct atlas *atlas, const struct toc_entry *entry)
{
	add_once(&atlas->by_step, hash_of_step(entry->landmark, entry->size));
	if (entry->size && add_once(&atlas->by_step, hash_of_step(NO_LANDMARK, entry->size)))
		ARRAY_PUSH(&atlas->steps, entry->size);
}

struct error *atlas_read(struct atlas *atlas)
{
	for (size_t i = 0; i < atlas->objects->count; i++) {
		const struct inventory_item *item = &atlas->objects->items[i];
		if (str_ends_with(item->key, PACK_SUFFIX))
			ARRAY_PUSH(&atlas->packs,
				   (struct listed_pack){ object_at_key(item->key), item });
	}
	ARRAY_SORT(&atlas->packs, compare_newest_first);
	TRY(pool_for(atlas->packs.count, store_traits(atlas->dataset->store)->width, read_table,
		     atlas));
	for (size_t i = 0; i < atlas->packs.count; i++) {
		const struct listed_pack *pack = &atlas->packs.items[i];
		for (size_t j = 0; j < pack->toc.count; j++) {
			const struct toc_entry *entry = &pack->toc.items[j];
			uint32_t number = (uint32_t)atlas->count;
			ARRAY_PUSH(atlas, (struct place_of_chunk){ pack, entry });
			index_add(&atlas->by_digest,
				  index_hash(&entry->digest, sizeof(entry->digest)), number);
			if (landmark_is_of_tensor(entry->landmark))
				add_step(atlas, entry);
			if (!entry->age && entry->landmark != NO_LANDMARK)
				index_add(&atlas->by_landmark,
					  index_hash(&entry->landmark, sizeof(entry->landmark)),
					  number);
		}
	}
	return NULL;
}

bool atlas_may_have_step(const struct atlas *atlas, uint64_t landmark, size_t size)
{
	return index_next(&atlas->by_step, hash_of_step(landmark, size), &(size_t){ 0 });
}

struct range atlas_range(const struct place_of_chunk *place)
{
	return toc_extent(place->pack->name, place->entry).frames;
}

/*
 * Several packs may have a chunk. The lost object's writer is likeliest to have named its own pack,
 * and after that the newest pack that was there at the time.
 */
bool atlas_is_likelier(const struct atlas *atlas, const struct place_of_chunk *place,
		       const struct place_of_chunk *best, int64_t made)
{
	if (!best || object_same_writer(best->pack->name, atlas->lost))
		return !best;
	if (object_same_writer(place->pack->name, atlas->lost))
		return true;
	bool is_late = place->pack->item->modified > made;
	return best->pack->item->modified > made ? !is_late || place > best
						 : !is_late && place < best;
}

const struct place_of_chunk *atlas_find(const struct atlas *atlas, struct sha256 digest,
					int64_t made)
{
	const struct place_of_chunk *best = NULL;
	uint64_t hash = index_hash(&digest, sizeof(digest));
	const uint32_t *number;
	for (size_t tried = 0; (number = index_next(&atlas->by_digest, hash, &tried));) {
		const struct place_of_chunk *place = &atlas->items[*number];
		if (!memcmp(&place->entry->digest, &digest, sizeof(digest)) &&
		    atlas_is_likelier(atlas, place, best, made))
			best = place;
	}
	return best;
}

struct error *atlas_read_range(const struct atlas *atlas, struct range range, struct buffer *out)
{
	buffer_clear(out);
	return error_ignore(
		object_read(atlas->dataset, range.object, range.offset, range.length, out),
		ERR_NOT_FOUND, ERR_DAMAGED);
}

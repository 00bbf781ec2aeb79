#include "core/layout/packed/hoard.h"

#include <pthread.h>

#include "base/names.h"

#define MOST_HOARDED (32 * MIB)
/* A window that needs more than this of a pack makes good use of its own request. */
#define WORTH_A_REQUEST (256 * KIB)

struct stretch {
	struct range range;
	uint64_t wanted;
	size_t windows, last_window;
	bool is_hoarded, is_read;
	struct buffer bytes;
	pthread_mutex_t lock;
};

struct hoard {
	struct stretch *items;
	size_t count, capacity;
	struct names packs;
};

static void note_range(struct hoard *hoard, const struct range *range, size_t window)
{
	if (!range->length)
		return;
	uint32_t number = names_add(&hoard->packs, range->object);
	if (number == hoard->count) {
		ARRAY_PUSH(hoard, (struct stretch){ *range, range->length, 1, window });
		return;
	}
	struct stretch *stretch = &hoard->items[number];
	uint32_t end = GREATER(stretch->range.offset + stretch->range.length,
			       range->offset + range->length);
	stretch->range.offset = LESSER(stretch->range.offset, range->offset);
	stretch->range.length = end - stretch->range.offset;
	stretch->wanted += range->length;
	stretch->windows += window != stretch->last_window;
	stretch->last_window = window;
}

/* Extents that are in lists are left out, as reading the lists would hold up the first window. */
static void note_files(struct hoard *hoard, const struct file *const files[], size_t count,
		       size_t window_size)
{
	uint64_t passed = 0;
	for (size_t i = 0; i < count; i++) {
		const char *row = address_as(files[i]->at, ADDRESS_EXTENTS);
		for (struct extent extent; row && extent_parse(&row, &extent);
		     passed += extent.size) {
			if (extent_is_list(&extent))
				continue;
			note_range(hoard, &extent.frames, (size_t)(passed / window_size));
			note_range(hoard, &extent.anchor, (size_t)(passed / window_size));
		}
	}
}

struct hoard *hoard_plan(const struct file *const files[], size_t count, size_t window_size)
{
	struct hoard *hoard = NEW(struct hoard);
	size_t room = LESSER(MOST_HOARDED, memory_allowance(MOST_HOARDED)), hoarded = 0;
	note_files(hoard, files, count, window_size);
	/* The fewer bytes a pack has for each window, the more requests its bytes save. */
	for (size_t for_a_window = WORTH_A_REQUEST / 64; for_a_window <= WORTH_A_REQUEST;
	     for_a_window *= 4) {
		for (size_t i = 0; i < hoard->count; i++) {
			struct stretch *stretch = &hoard->items[i];
			size_t length = stretch->range.length;
			if (stretch->is_hoarded || stretch->windows < 2 ||
			    length > LESSER(for_a_window * stretch->windows, STORE_MAX_RANGE) ||
			    length > 2 * stretch->wanted + WORTH_A_REQUEST ||
			    hoarded + length > room)
				continue;
			stretch->is_hoarded = true;
			pthread_mutex_init(&stretch->lock, NULL);
			hoarded += length;
		}
	}
	if (!hoarded)
		hoard_free(TAKE(hoard));
	return hoard;
}

void hoard_free(struct hoard *hoard)
{
	for (size_t i = 0; i < hoard->count; i++)
		buffer_release(&hoard->items[i].bytes);
	free(hoard->items);
	names_release(&hoard->packs);
	free(hoard);
}

struct stretch *hoard_find(const struct hoard *hoard, const struct range *range)
{
	uint32_t number = hoard ? names_find(&hoard->packs, range->object) : NO_NAME;
	if (number == NO_NAME)
		return NULL;
	struct stretch *stretch = &hoard->items[number];
	return stretch->is_hoarded && range_holds(&stretch->range, range) ? stretch : NULL;
}

struct error *stretch_read(struct stretch *stretch, const struct dataset *dataset,
			   struct range *range, struct span *out)
{
	struct error *err = NULL;
	*range = stretch->range;
	pthread_mutex_lock(&stretch->lock);
	if (!stretch->is_read) {
		buffer_clear(&stretch->bytes);
		err = object_read_to_keep(dataset, range->object, range->offset, range->length,
					  &stretch->bytes);
		stretch->is_read = !err;
	}
	*out = buffer_span(&stretch->bytes);
	pthread_mutex_unlock(&stretch->lock);
	return err;
}

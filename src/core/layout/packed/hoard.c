#include "core/layout/packed/hoard.h"

#include <pthread.h>

#include "base/names.h"

#define MOST_HOARDED (32 * MIB)
/* A window that needs more than this of a pack makes good use of its own request. */
#define WORTH_A_REQUEST (256 * KIB)

struct hoarded {
	struct range range;
	uint64_t wanted;
	size_t windows, last_window;
	bool is_chosen, is_read;
	struct buffer bytes;
	pthread_mutex_t lock;
};

struct hoard {
	struct hoarded *items;
	size_t count, capacity;
	struct names packs;
};

static void note_range(struct hoard *hoard, const struct range *range, size_t window)
{
	if (!range->length)
		return;
	uint32_t number = names_add(&hoard->packs, range->object);
	if (number == hoard->count) {
		ARRAY_PUSH(hoard, (struct hoarded){ *range, range->length, 1, window });
		return;
	}
	struct hoarded *hoarded = &hoard->items[number];
	uint32_t end = GREATER(range_end(&hoarded->range), range_end(range));
	hoarded->range.offset = LESSER(hoarded->range.offset, range->offset);
	hoarded->range.length = end - hoarded->range.offset;
	hoarded->wanted += range->length;
	hoarded->windows += window != hoarded->last_window;
	hoarded->last_window = window;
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
	size_t room = LESSER(MOST_HOARDED, memory_allowance(MOST_HOARDED)), total = 0;
	note_files(hoard, files, count, window_size);
	/* The fewer bytes a pack has for each window, the more requests its bytes save. */
	for (size_t for_a_window = WORTH_A_REQUEST / 64; for_a_window <= WORTH_A_REQUEST;
	     for_a_window *= 4) {
		for (size_t i = 0; i < hoard->count; i++) {
			struct hoarded *hoarded = &hoard->items[i];
			size_t length = hoarded->range.length;
			if (hoarded->is_chosen || hoarded->windows < 2 ||
			    length > LESSER(for_a_window * hoarded->windows, STORE_MAX_RANGE) ||
			    length > 2 * hoarded->wanted + WORTH_A_REQUEST || total + length > room)
				continue;
			hoarded->is_chosen = true;
			pthread_mutex_init(&hoarded->lock, NULL);
			total += length;
		}
	}
	if (!total)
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

struct hoarded *hoard_find(const struct hoard *hoard, const struct range *range)
{
	uint32_t number = hoard ? names_find(&hoard->packs, range->object) : NO_NAME;
	if (number == NO_NAME)
		return NULL;
	struct hoarded *hoarded = &hoard->items[number];
	return hoarded->is_chosen && range_holds(&hoarded->range, range) ? hoarded : NULL;
}

struct error *hoarded_read(struct hoarded *hoarded, const struct dataset *dataset,
			   struct range *range, struct span *out)
{
	struct error *err = NULL;
	*range = hoarded->range;
	pthread_mutex_lock(&hoarded->lock);
	if (!hoarded->is_read) {
		buffer_clear(&hoarded->bytes);
		err = object_read_to_keep(dataset, range->object, range->offset, range->length,
					  &hoarded->bytes);
		hoarded->is_read = !err;
	}
	*out = buffer_span(&hoarded->bytes);
	pthread_mutex_unlock(&hoarded->lock);
	return err;
}

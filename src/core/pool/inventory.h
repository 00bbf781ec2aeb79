/* What a listing shows of some folders of a dataset, to compare with what the manifests name. */
#pragma once

#include "base/index.h"
#include "core/dataset/dataset.h"
#include "core/dataset/filelist.h"

/* The least and the greatest of some numbers above 0; both are 0 if there are no numbers. */
struct labels {
	uint32_t first, last;
};

static inline void labels_add(struct labels *labels, struct labels more)
{
	if (more.first && (!labels->first || more.first < labels->first))
		labels->first = more.first;
	labels->last = GREATER(labels->last, more.last);
}

struct inventory_item {
	const char *key;   /* below the dataset */
	const char *stamp; /* if the inventory is `with_stamps` */
	uint64_t size;
	int64_t modified;
	uint64_t file_id; /* the same for all hard links to a file; 0 if it has only this name */
	bool special;	  /* it is not a file */
	bool symlinked;
	bool cold;	  /* for certain only of objects, and if the inventory is `with_stamps` */
	bool placeholder; /* the store has shown it as the empty folder that it stands for */
	/* For the caller to set. */
	uint8_t state;
	struct labels users;
};

/* Zeroed, it is empty. */
struct inventory {
	struct inventory_item *items;
	size_t count, capacity;
	struct strlist dirs; /* every empty directory, and perhaps others */
	bool with_stamps;
	struct index index;
	struct filelist strings;
};

/* Adds all the files below a key. */
struct error *inventory_add(struct inventory *inventory, struct dataset *dataset, const char *key)
	MUST_USE;
/* Adds an item that no listing has shown. Copies the item's strings. */
void inventory_add_item(struct inventory *inventory, struct inventory_item item);

/*
 * The part of a key that says which file it is. An object is known by its token and number alone,
 * since a file system may respell the directories that it lies in.
 */
struct span inventory_identity(const char *key);

/* The next item with the same identity as this key, or NULL. `tried` starts at 0. */
struct inventory_item *inventory_next(const struct inventory *inventory, const char *key,
				      size_t *tried);
/* Ends the name of a copy that replace.h keeps of an object. No object's own name ends so. */
#define STANDBY_SUFFIX "~"
/* The item with exactly this key, or else one with the same identity but no standby, or NULL. */
struct inventory_item *inventory_find(const struct inventory *inventory, const char *key);
/* An item's size is what it takes in the store. This is what reading it gives. */
uint64_t inventory_size_inside(const struct dataset *dataset, const struct inventory_item *item);
void inventory_release(struct inventory *inventory);

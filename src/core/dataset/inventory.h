/* What lies in some folders of a dataset, by listing, to compare with what its manifests name. */
#pragma once

#include "base/index.h"
#include "core/dataset/dataset.h"
#include "core/dataset/filelist.h"

struct inventory_item {
	const char *key; /* below the dataset */
	const char *stamp;
	uint64_t size;
	bool special;	  /* it is not a file */
	bool placeholder; /* the store has shown it as the empty folder that it stands for */
	bool named;	  /* for the caller to set */
};

/* Zeroed, it is empty. */
struct inventory {
	struct inventory_item *items;
	size_t count, capacity;
	struct index index;
	struct filelist strings;
};

/* Adds all the files below a key. */
struct error *inventory_add(struct inventory *inventory, struct dataset *dataset, const char *key)
	MUST_USE;
struct inventory_item *inventory_find(const struct inventory *inventory, const char *key);
void inventory_release(struct inventory *inventory);

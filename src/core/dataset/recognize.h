/* Telling a dataset from a vacant place, and from a place that holds other things. */
#pragma once

#include "core/dataset/dataset.h"

/* Does this entry show that its directory is a dataset? */
bool dataset_is_shown_by(const char *name, const struct store_info *info);
/* Do the first entries of the directory at `key` show that it is a dataset? */
struct error *dataset_is_at(struct store *store, const char *key, bool *out) MUST_USE;

enum place_kind {
	PLACE_VACANT,
	PLACE_DATASET,
	PLACE_CUSTOM_VERSIONS, /* only folders such as v1/NAME: Kedro's custom versions */
	PLACE_CUSTOM_AND_MORE,
	PLACE_OTHER,
};

/* Goes by the first entries of a directory, and by the first entries of its subdirectories. */
struct error *dataset_classify(struct store *place, enum place_kind *out) MUST_USE;
/* For a place with no version in it: fails unless a dataset may be made there. */
struct error *dataset_check_vacant(struct dataset *dataset) MUST_USE;
/* ERR_NOT_FOUND if there is nothing in the place, or something other than a dataset. */
struct error *dataset_check_exists(struct dataset *dataset) MUST_USE;

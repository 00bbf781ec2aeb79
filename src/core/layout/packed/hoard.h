/*
 * A long pass reads window by window. A pack of edits has a few bytes for every window, and would
 * take a request each time. So the stretch that the pass needs of such a pack is read once.
 */
#pragma once

#include "core/layout/packed/extent.h"

/* NULL if no pack is worth it. A window gives about `window_size` bytes of the files. */
struct hoard *hoard_plan(const struct file *const files[], size_t count, size_t window_size);
void hoard_free(struct hoard *hoard);

/* The hoarded stretch that holds all of this range, or NULL. `hoard` may be NULL. */
struct hoarded *hoard_find(const struct hoard *hoard, const struct range *range);
/* Reads the stretch unless that has been done, and lends its bytes. Thread-safe. */
struct error *hoarded_read(struct hoarded *hoarded, const struct dataset *dataset,
			   struct range *range, struct span *out) MUST_USE;

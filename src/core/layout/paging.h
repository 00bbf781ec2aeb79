/* Cutting a new version's list into pages, and naming again the base's pages that still hold. */
#pragma once

#include "core/layout/layout.h"
#include "core/pool/deposit.h"

/* For a layout's `finish`. Gives no pages if the list is short enough for the manifest itself. */
struct error *paging_write(const struct layout_target *to, struct deposit *deposit,
			   struct record *manifest) MUST_USE;
/* Makes the objects durable, and then writes the marker that stands in for the payload. */
struct error *marker_write(const struct layout_target *to, struct deposit *deposit) MUST_USE;
/* Only the write itself, as for a marker that has been lost. */
struct error *marker_put(struct store *store, const char *key, enum write_mode mode) MUST_USE;

/* Cutting a new version's list into pages, and naming again the base's pages that still hold. */
#pragma once

#include "core/layout/layout.h"
#include "core/pool/deposit.h"

/* For a layout's `finish`. Gives no pages if the list is short enough for the manifest itself. */
struct error *paging_write(const struct layout_target *to, struct deposit *deposit,
			   struct record *manifest) MUST_USE;

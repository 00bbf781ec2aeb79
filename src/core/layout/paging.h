/* Cutting a new version's list into pages, and naming again those of its base that still hold. */
#pragma once

#include "core/layout/objects.h"

/* As a layout's `finish`. Gives no pages if the list is short enough for the manifest itself. */
struct error *paging_write(struct objects *objects, const struct filelist *files, struct pages *out)
	MUST_USE;

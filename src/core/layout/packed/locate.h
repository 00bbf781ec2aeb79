/* Giving files their addresses again, when those are lost with a page or a list of extents. */
#pragma once

#include "core/layout/mend.h"

/* Mends the lists of extents of these files. */
struct error *locate_mend_lists(struct mending *mending, const struct subset *files) MUST_USE;

/*
 * Finding where a file's bytes lie when its address is lost with a page or a list. The file is cut
 * as a writer would cut it, and each chunk is looked up in the packs' tables by its digest.
 */
#pragma once

#include "core/layout/mend.h"

/* Mends the lists of extents of these files. */
struct error *locate_mend_lists(struct mending *mending, const struct subset *files) MUST_USE;

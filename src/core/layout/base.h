/* Finding the files of a new version that its base has already. */
#pragma once

#include "core/layout/layout.h"

/*
 * The base's file that may be named again if the two have the same hash, or NULL. It has to be just
 * as private, since it will be the same object.
 */
const struct file *base_counterpart(const struct layout_target *to, const struct file *file);

/* Finding the files of a new version that its base has already. */
#pragma once

#include "core/layout/layout.h"

/*
 * The base's file that may be named again if the two have the same hash, or NULL. It has to be just
 * as private, since it will be the same object.
 */
const struct file *base_counterpart(const struct layout_target *to, const struct file *file);

/* If the content is on another host, gives a hash to each file that the base may have. */
struct error *base_ask_hashes(const struct layout_target *to, struct content *content) MUST_USE;

/* Gives the new version the base's bytes for a file, and says whether that could be done. */
typedef struct error *base_reuse_fn(struct layout_writer *, struct content *, struct file *,
				    bool *done);
/* Calls that for each file that has the hash of the base's, and spares those that are done. */
struct error *base_spare_equal(struct layout_writer *writer, struct content *content,
			       base_reuse_fn *reuse) MUST_USE;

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

/*
 * For a writer that keeps its base's objects: spares each kept file, but for those in an object
 * that is shunned. Those have to be stored anew, and `any` says whether there are such files.
 */
struct error *base_spare_sound(const struct layout_target *to, const struct layout *layout,
			       bool *any) MUST_USE;

/* When a version's manifest was written, by the store's clock. INT64_MAX if that is not known. */
struct error *base_find_written(struct dataset *dataset, const struct version *version,
				int64_t *out) MUST_USE;
/* The same for the time at which the packs that it names were last looked at. */
struct error *base_find_checked(struct dataset *dataset, const struct version *version,
				int64_t *out) MUST_USE;

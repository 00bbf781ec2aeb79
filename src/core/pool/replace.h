/* Giving a damaged object its right bytes again. Nothing else ever writes an object twice. */
#pragma once

#include "core/pool/objects.h"

/* Needs no claim: if the object's last version goes meanwhile, the next prune collects it. */
struct error *object_replace(const struct dataset *dataset, const char *name, struct span bytes,
			     unsigned withheld) MUST_USE;
/*
 * Appends what is left of an object of up to STORE_MAX_RANGE bytes, which may be nothing. Even
 * if the bytes are right, the object `needs_writing` if a cipher has given zeros for some, or if
 * they come from a copy which a killed replacement has left.
 */
struct error *object_read_remains(const struct dataset *dataset, const char *name,
				  struct buffer *out, bool *needs_writing) MUST_USE;
/* Deletes those of such copies that are of no more use. */
struct error *objects_drop_standbys(struct dataset *dataset) MUST_USE;

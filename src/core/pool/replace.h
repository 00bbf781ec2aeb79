/* Giving a damaged object its right bytes again. Nothing else ever writes an object twice. */
#pragma once

#include "core/dataset/heartbeat.h"
#include "core/pool/objects.h"

/*
 * Needs no claim on a version: if the object's last one goes meanwhile, the next prune collects it.
 * Where records can be torn, it needs the heartbeat of the caller's turn: see repair/turn.h.
 */
struct error *object_replace(const struct dataset *dataset, const char *name, struct span bytes,
			     unsigned withheld, struct heartbeat *turn) MUST_USE;

/* Why an object has to be written again, even if the bytes that were read of it are right. */
struct remains {
	bool has_hole;	 /* a cipher has given zeros for some of the bytes */
	bool is_standby; /* they come from a copy which a killed replacement has left */
};

/* Appends what is left of an object of up to STORE_MAX_RANGE bytes, which may be nothing. */
struct error *object_read_remains(const struct dataset *dataset, const char *name,
				  struct buffer *out, struct remains *remains) MUST_USE;
/* Deletes each standby copy whose object is at least as long as the copy. */
struct error *objects_drop_standbys(struct dataset *dataset) MUST_USE;

/*
 * The collector deletes the objects that no version names. Writers never wait for the collector: a
 * writer that comes meanwhile deletes the collector's claim, and the collector starts over.
 */
#pragma once

#include "core/dataset/dataset.h"

struct collected {
	uint64_t objects, bytes;
};

/* Only warns if writers keep the collector from its work. No failure deletes a used object. */
struct error *collect(struct dataset *dataset, struct collected *out) MUST_USE;

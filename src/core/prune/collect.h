/*
 * The collector deletes the objects that no version names. Writers never wait for it: one that
 * comes meanwhile deletes its claim, and it starts over.
 */
#pragma once

#include "core/dataset/dataset.h"

struct collected {
	uint64_t objects, bytes;
};

/* If writers keep it from its work, it warns and succeeds. No failure costs a version an object. */
struct error *collect(struct dataset *dataset, struct collected *out) MUST_USE;

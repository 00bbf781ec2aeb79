/* The marker stands in for the payload of a version whose bytes are in objects. */
#pragma once

#include "core/layout/layout.h"
#include "core/pool/deposit.h"

/* Makes the objects durable, and then writes the marker. */
struct error *marker_write(const struct layout_target *to, struct deposit *deposit) MUST_USE;
/* Only the write itself, as for a marker that has been lost. */
struct error *marker_put(struct store *store, const char *key, enum write_mode mode) MUST_USE;

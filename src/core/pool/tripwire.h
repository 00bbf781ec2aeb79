/*
 * A recursive glob over a table reaches the pool, and would give the rows of all versions
 * together. A tripwire is a file beside the pool that such a glob meets and no engine can read.
 * It is no object, so that no release's collector deletes it, and nothing depends on it.
 */
#pragma once

#include "core/pool/objects.h"

/* Adds the name of the tripwire that an object with this suffix needs, if it is a table's file. */
void tripwires_want(struct strlist *wanted, const char *suffix);
/* One tripwire takes one request. Several take a listing, and a request for each that is new. */
struct error *tripwires_lay(const struct dataset *dataset, const struct strlist *wanted) MUST_USE;
/* For when the last object goes. */
struct error *tripwires_remove(const struct dataset *dataset) MUST_USE;
struct error *tripwires_remove_if_pool_empty(const struct dataset *dataset) MUST_USE;

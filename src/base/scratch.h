/*
 * A temporary file for the users' data. It has no name, and is encrypted with a key that only this
 * process ever has, so nothing that reaches the disk can be read afterwards.
 */
#pragma once

#include "base/stream.h"

struct scratch;
struct error *scratch_open(struct scratch **out) MUST_USE;
void scratch_free(struct scratch *scratch);
DEFINE_DROP(scratch_drop, struct scratch, scratch_free)

/* The end of the furthest write. */
uint64_t scratch_size(const struct scratch *scratch);
struct error *scratch_write(struct scratch *scratch, uint64_t offset, struct span bytes) MUST_USE;
/* Appends `length` bytes, which are zeros where nothing was written. */
struct error *scratch_read(const struct scratch *scratch, uint64_t offset, size_t length,
			   struct buffer *out) MUST_USE;
/* Writes at the end. It is borrowed. */
struct sink *scratch_sink(struct scratch *scratch);

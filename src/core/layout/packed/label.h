/*
 * A pack or a list ends with a label: a zstd skippable frame that holds the object's own name.
 * Checksums show only that an object is whole. The label shows that it is the right object, and not
 * another that was put in its place. Objects that dsver 2.0 wrote have none.
 */
#pragma once

#include "base/stream.h"

size_t label_size(const char *name);
void label_append(const char *name, struct buffer *object);
/* Is it the label of `name` that these bytes end with? */
bool label_ends(const char *name, struct span bytes);

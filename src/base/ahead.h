/* Reading a large file in a thread of its own, so that the caller has only to hash and write. */
#pragma once

#include "base/stream.h"

struct ahead;

/* Borrows the descriptor. `size` is what to expect, and only decides how the file is read. */
struct ahead *ahead_new(int fd, uint64_t size);
/* Lends the next bytes until the next call, and none at the end. Fails with -1 and errno. */
int ahead_read(struct ahead *ahead, struct span *out) MUST_USE;
void ahead_free(struct ahead *ahead);

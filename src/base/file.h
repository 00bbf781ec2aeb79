/* Local files outside any store: settings that are read whole, and scratch space. */
#pragma once

#include "base/stream.h"

/* Appends all of a file to `out`. A missing one is ERR_NOT_FOUND, and a longer one ERR_FAILED. */
struct error *file_read(const char *path, size_t limit, struct buffer *out) MUST_USE;

/* $TMPDIR, or else /tmp. */
const char *file_scratch_dir(void);
/*
 * Opens a new file there, which is gone once it is closed. It is only for bytes as the store is to
 * have them: all others go in a scratch (scratch.h).
 */
struct error *file_open_nameless(int *fd) MUST_USE;

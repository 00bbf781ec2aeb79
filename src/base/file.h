/* Local files outside any store: settings that are read whole, and scratch space. */
#pragma once

#include "base/stream.h"

/* Appends a file to `out`. It is ERR_NOT_FOUND if missing, and ERR_FAILED if over the limit. */
struct error *file_read(const char *path, size_t limit, struct buffer *out) MUST_USE;

/* $TMPDIR, or else /tmp. */
const char *file_scratch_dir(void);
/*
 * Opens a new file in file_scratch_dir(), which is gone once it is closed. Nothing encrypts it, so
 * it is only for bytes in the form in which the store will hold them. scratch.h is for others.
 */
struct error *file_open_nameless(int *fd) MUST_USE;

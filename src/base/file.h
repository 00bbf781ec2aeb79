/* Local files outside any store: settings that are read whole, and scratch space. */
#pragma once

#include "base/stream.h"

/* Appends all of a file to `out`. A missing one is ERR_NOT_FOUND, and a longer one ERR_FAILED. */
struct error *file_read(const char *path, size_t limit, struct buffer *out) MUST_USE;

/* $TMPDIR, or else /tmp. */
const char *file_scratch_dir(void);
/* Opens a new file there. It has no name, and so is gone once it is closed. */
struct error *file_open_scratch(int *fd) MUST_USE;
/* For such a file. Reading appends `length` bytes, which are zeros where nothing was written. */
struct error *file_write_at(int fd, uint64_t offset, struct span bytes) MUST_USE;
struct error *file_read_at(int fd, uint64_t offset, size_t length, struct buffer *out) MUST_USE;

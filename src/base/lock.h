/* Taking turns with other processes on this machine. */
#pragma once

#include "base/error.h"

/*
 * Waits until nobody else holds the directory. The lock lasts until `fd` is closed, or the process
 * dies. On a file system that has no locks it gives none.
 */
struct error *lock_directory(const char *path, int *fd) MUST_USE;

/*
 * Local disks, NFS and FUSE mounts. A copy is a hard link, so stored files are read-only. On a
 * FUSE mount neither links nor renames are relied on, and everything is written in place.
 */
#pragma once

#include "store/backend.h"

backend_connect_fn posix_connect;

/* Opens an absolute path as a FUSE mount, whatever the kernel says it is. */
struct store *posix_mount_new(const char *path);

/* Does this absolute path lie on a FUSE mount, or would it if it were made? */
bool posix_lies_on_fuse(const char *path);

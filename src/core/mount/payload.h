/*
 * A version's sorted list of files, seen as a tree. The payload itself has the spot 0. Following a
 * path reads one page however deep it goes, and a listing skips the pages within a subdirectory.
 */
#pragma once

#include "core/mount/snapshot.h"

/* Makes a branch of a snapshot that was allocated by itself. */
void payload_add(struct snapshot *snapshot);
struct entry payload_top(const struct snapshot *snapshot);

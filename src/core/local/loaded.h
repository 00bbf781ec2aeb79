/*
 * Which files a load has written, remembered in the user's cache. A later load may replace such a
 * file even when its version has been pruned. Without the cache, only that is lost.
 */
#pragma once

#include "base/hash.h"

/* Both take a path that is absolute, and has no symbolic link in it. */
void loaded_remember(const char *path, struct hash hash);
bool loaded_recall(const char *path, struct hash hash);

/* Git's wildcards, which go by bytes whatever the locale is, and which fnmatch() lacks. */
#pragma once

#include "base/stream.h"

/*
 * "*", "?" and "[...]" stay within one component of the path. "**" as a whole component stands for
 * any number of them. A malformed pattern matches nothing. Time is polynomial for any pattern.
 */
bool glob_matches(struct span pattern, struct span path);

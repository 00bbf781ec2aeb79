/*
 * libarchive finds a zip file by searching back from the end, and takes whatever comes before it
 * for a stub. So one that is merely a member of a damaged archive could pass for the whole.
 */
#pragma once

#include <stdbool.h>

/* Is the zip file that libarchive would find the whole of this file, but for a stub? */
bool zip_is_outermost(int fd);

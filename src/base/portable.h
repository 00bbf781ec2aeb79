/*
 * The calls that only Linux has, each with what other systems do instead. Those that return int
 * follow the system calls: 0, or -1 and errno.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

clockid_t portable_elapsed_clock(void);
/* Makes this process the parent of its orphaned descendants, and says whether it could. */
bool portable_adopt_orphans(void);
/* A rename that fails with EEXIST rather than replace anything. */
int portable_rename_new(const char *from, const char *to);
/* Swaps two paths in one step, or fails with ENOTSUP. */
int portable_exchange(const char *a, const char *b);
/* Makes all of fd's file system durable, or fails with ENOTSUP. */
int portable_sync_all(int fd);
/* Allocates a range ahead of the writes, leaving the file's size as it is. Only advice. */
void portable_reserve(int fd, uint64_t offset, uint64_t length);
/* Starts writing a range to disk without waiting for it. Only advice. */
void portable_start_writeback(int fd, uint64_t offset, uint64_t length);
/* Does this existing path lie on a FUSE mount? */
bool portable_is_fuse(const char *path);
/* The address space that the process has taken, or 0 if that is not known. */
uint64_t portable_mapped_bytes(void);
/* Makes threads share this many of malloc's heaps. Only advice. */
void portable_limit_arenas(int count);
/* Makes malloc give blocks of this size or more back as soon as they are freed. Only advice. */
void portable_map_apart(int bytes);
/* Sets the stack of threads that ask for no size, as those of libraries. Only advice. */
void portable_default_stack(size_t bytes);

/*
 * The calls in which systems differ, most of which only Linux has. Those that return int follow the
 * system calls: 0, or -1 and errno. access.h has the ones that ask about a file.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#ifdef __APPLE__
#define st_atim st_atimespec
#define st_ctim st_ctimespec
#define st_mtim st_mtimespec
extern char **environ;
#endif

/* A clock that never steps back, and runs on while the machine sleeps. */
clockid_t portable_elapsed_clock(void);
/* A condition whose waits end by CLOCK_MONOTONIC, so that setting the date cannot prolong them. */
void portable_condition_init(pthread_cond_t *condition);
/* Returns false once that clock has reached `until`. */
bool portable_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock,
			     struct timespec until);
/* A pipe whose ends the programs that we start do not inherit. */
int portable_pipe(int ends[2]);
/* Makes this process the parent of its orphaned descendants, and says whether it could. */
bool portable_adopt_orphans(void);
/* A rename that fails with EEXIST rather than replace anything. */
int portable_rename_new(const char *from, const char *to);
/* Swaps two paths in one step, or fails with ENOTSUP. */
int portable_exchange(const char *a, const char *b);
/* An fsync() that also empties the drive's own cache. */
int portable_sync(int fd);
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

/*
 * Parallel work, within one budget of threads for the process. Work that gets no thread runs in the
 * caller's, so these calls nest freely and cannot deadlock. A cap on memory narrows them all.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"

#define POOL_LIMIT_MAX 1024

/* Sets the budget, the caller's thread included, and the width of every pool_for(). */
void pool_set_limit(unsigned threads);

/* Keeps the budget within what the process has descriptors for. */
void pool_set_ceiling(unsigned threads);

/*
 * How many calls it takes to keep all processors busy, up to `most`, within any cap on memory. It
 * takes more if the `calls_wait` for a network.
 */
unsigned pool_busy_width(unsigned most, bool calls_wait);

typedef struct error *pool_fn(size_t index, void *arg);

/*
 * Calls fn for each index below `count`, up to `width` at once. The first failure stops further
 * calls from starting, and is returned when the running ones have ended.
 */
struct error *pool_for(size_t count, unsigned width, pool_fn *fn, void *arg) MUST_USE;

/*
 * For pieces of work that do not depend on each other: it goes on past failures, unless
 * interrupted. It returns the interruption, or else the first ERR_DAMAGED, or else the first
 * failure. It warns of the other failures in order.
 */
struct error *pool_for_all(size_t count, unsigned width, pool_fn *fn, void *arg) MUST_USE;

/* One call that may run while its owner goes on. Zeroed, it counts as a call that succeeded. */
struct async {
	struct error *(*fn)(void *);
	void *arg;
	struct error *err;
	pthread_t thread;
	bool threaded;
	atomic_bool has_returned; /* set only if the call has a thread */
};

void async_start(struct async *async, struct error *(*fn)(void *), void *arg);
/* For a call that waits for its owner: without a thread it is not made, as `threaded` tells. */
void async_try_start(struct async *async, struct error *(*fn)(void *), void *arg);
/* Returns the call's error and leaves the async zeroed. */
struct error *async_wait(struct async *async) MUST_USE;

/*
 * Calls that run side by side, and whose results are taken in the order of their start. Each call
 * works on one slot of the owner's array: call n has slot n % width. For one thread.
 */
#pragma once

#include "base/pool.h"

#define RING_WIDEST 12

struct ring {
	void *slots;
	size_t slot_size;
	size_t width;		/* may change only while no slot is busy */
	size_t landed, started; /* the calls from `landed` up to `started` are busy */
	struct async calls[RING_WIDEST];
};

#define RING_OVER(array, width) ((struct ring){ array, sizeof(*(array)), width })

size_t ring_busy(const struct ring *ring);
/* The slot that the next call will get, and the slot of the call that will land next. */
void *ring_next(const struct ring *ring);
void *ring_oldest(const struct ring *ring);

/* Calls fn(ring_next()), whose slot must be free. */
void ring_start(struct ring *ring, struct error *(*fn)(void *slot));
/* Is there a call that would land without a wait? */
bool ring_can_land(const struct ring *ring);
/* Waits for the oldest call and returns its error. Its slot is then free. */
struct error *ring_land(struct ring *ring) MUST_USE;
/* Lands every call, and returns the first error. */
struct error *ring_drain(struct ring *ring) MUST_USE;

/*
 * How much of the work that is `left` may be under way at once. A transfer that is cut off loses
 * all of that. With this share, its rerun has at most two thirds more to do than if nothing were
 * lost.
 */
static inline uint64_t ring_share_at_risk(uint64_t left)
{
	return left * 2 / 5;
}

/* ring_share_at_risk() for reading ahead. After ring_note_passing_on() it is half as much. */
uint64_t ring_share_ahead(uint64_t left);
/* Notes that what this process reads goes on to a store, whose uploads take the other half. */
void ring_note_passing_on(void);

/*
 * The real core in a made-up world. Actors stand for processes. One runs at a time, up to its next
 * request or sleep; time and chance come from here, so a seed decides all that happens.
 */
#pragma once

#include "base/clock.h"
#include "store/store.h"

enum fault {
	FAULT_NONE,
	FAULT_ERROR,	  /* the request is refused */
	FAULT_CRASH,	  /* neither it nor any later one of that actor does anything */
	FAULT_LOST,	  /* it takes effect, but the actor gets no answer */
	FAULT_REPEATED,	  /* it takes effect, and is sent again for lack of an answer */
	FAULT_LATE,	  /* no answer; it takes effect some time later */
	FAULT_LATE_CRASH, /* the same, and the actor dies */
	FAULTS
};

/* For preparing a store that is then kept. No run has this seed, so none draws the same tokens. */
#define PREPARATION_SEED UINT64_MAX

/* Starts over. Code that no actor runs is the observer: it takes no time, and meets no fault. */
void sim_reset(uint64_t seed);
/* From now on, actors have skewed clocks, are paused past the lease, and meet faults by chance. */
void sim_make_wild(void);
/* The request with this number, counted from now and from 1, meets the fault. */
void sim_plan_fault(unsigned request, enum fault fault);
/* Or it is held up for so long, while a new actor runs `meanwhile`. */
void sim_plan_stall(unsigned request, int64_t duration, void (*meanwhile)(void *));
bool sim_fault_is_pending(void);

void sim_spawn(void (*script)(void *), void *arg);
/* Runs until every actor has ended. */
void sim_run(void);
/* A dead actor goes on only to free its memory. What it then returns means nothing. */
bool sim_is_dead(void);
/* Has the actor met a fault, or a long pause? */
bool sim_is_troubled(void);
bool sim_is_observing(void);
/* Calls fn as the observer. */
void sim_observe(void (*fn)(const char *), const char *arg);

/* For the store: lets others run, and says what becomes of this request. */
enum fault sim_request(void);
/* Calls fn(arg) as the observer, a while from now if wild, and otherwise at sim_land_late(). */
void sim_defer(void (*fn)(void *), void *arg);
void sim_land_late(void);
bool sim_has_late(void);

/* Empties the cache in which resumable writers show that they live. */
void sim_forget_writers(void);

/* The true time, and a way to let it pass. */
int64_t sim_time(void);
void sim_pass(int64_t duration);

/* Keeps the first broken promise of a run, which also kills every actor. */
void sim_violation(const char *format, ...) PRINTF_LIKE(1, 2);
const char *sim_first_violation(void);

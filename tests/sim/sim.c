/* The scheduler, and base/clock.h as the simulation has it. */
#include "sim/sim.h"

#include <semaphore.h>

#include "base/pool.h"

#define EPOCH (1767225600 * SECOND)
#define MAX_ACTORS 32
#define MAX_STEPS 1000000

struct ticker {
	int64_t period, due;
	void (*tick)(void *);
	void *arg;
};

struct actor {
	pthread_t thread;
	sem_t turn;
	void (*script)(void *);
	void *arg;
	int64_t wake, skew;
	struct ticker *ticker;
	bool ended, dead, troubled;
};

struct deferred {
	void (*fn)(void *);
	void *arg;
	int64_t due;
};

static struct {
	uint64_t random;
	int64_t time;
	unsigned steps, countdown;
	enum fault planned;
	int64_t stall;
	void (*meanwhile)(void *);
	bool wild;
	struct actor actors[MAX_ACTORS], *current;
	size_t actor_count;
	struct {
		struct deferred *items;
		size_t count, capacity;
	} late;
	char *violation;
} sim;

static sem_t all_ended;

void sim_reset(uint64_t seed)
{
	free(sim.violation);
	free(sim.late.items);
	memset(&sim, 0, sizeof(sim));
	sim.random = seed;
	sim.time = EPOCH;
	pool_set_limit(1);
}

void sim_make_wild(void)
{
	sim.wild = true;
}

void sim_plan_fault(unsigned request, enum fault fault)
{
	sim.countdown = request;
	sim.planned = fault;
}

void sim_plan_stall(unsigned request, int64_t duration, void (*meanwhile)(void *))
{
	sim_plan_fault(request, FAULT_NONE);
	sim.stall = duration;
	sim.meanwhile = meanwhile;
}

bool sim_fault_is_pending(void)
{
	return sim.countdown;
}

int64_t sim_time(void)
{
	return sim.time;
}

void sim_pass(int64_t duration)
{
	sim.time += duration;
}

void sim_violation(const char *format, ...)
{
	if (!sim.violation)
		sim.violation = STR_FORMAT_ARGS(format);
}

const char *sim_first_violation(void)
{
	return sim.violation;
}

bool sim_is_dead(void)
{
	return sim.current && (sim.current->dead || sim.violation);
}

bool sim_is_troubled(void)
{
	return sim.current->troubled || sim_is_dead();
}

bool sim_is_observing(void)
{
	return !sim.current;
}

void sim_observe(void (*fn)(const char *), const char *arg)
{
	struct actor *actor = TAKE(sim.current);
	fn(arg);
	sim.current = actor;
}

void sim_defer(void (*fn)(void *), void *arg)
{
	int64_t delay = random_below(random_below(2) ? SECOND : 3 * MINUTE);
	ARRAY_PUSH(&sim.late,
		   (struct deferred){ fn, arg, sim.wild ? sim.time + delay : INT64_MAX });
}

static void land_until(int64_t time)
{
	size_t kept = 0;
	for (size_t i = 0; i < sim.late.count; i++) {
		if (sim.late.items[i].due <= time)
			sim.late.items[i].fn(sim.late.items[i].arg);
		else
			sim.late.items[kept++] = sim.late.items[i];
	}
	sim.late.count = kept;
}

void sim_land_late(void)
{
	land_until(INT64_MAX);
}

bool sim_has_late(void)
{
	return sim.late.count;
}

/* Makes the actor that wakes first the current one, if any is left. */
static struct actor *choose_next(void)
{
	struct actor *next = sim.current = NULL;
	for (struct actor *actor = sim.actors; actor < sim.actors + sim.actor_count; actor++)
		if (!actor->ended && (!next || actor->wake < next->wake))
			next = actor;
	if (next)
		sim.time = GREATER(sim.time, next->wake);
	land_until(sim.time);
	if (++sim.steps == MAX_STEPS)
		sim_violation("the actors never end");
	return sim.current = next;
}

static void hand_over(void)
{
	sem_post(choose_next() ? &sim.current->turn : &all_ended);
}

static void rest(int64_t duration)
{
	struct actor *self = sim.current;
	self->wake = sim.time + duration;
	hand_over();
	sem_wait(&self->turn);
}

static void *act(void *arg)
{
	struct actor *self = arg;
	sem_wait(&self->turn);
	self->script(self->arg);
	self->ended = true;
	hand_over();
	return NULL;
}

void sim_spawn(void (*script)(void *), void *arg)
{
	struct actor *actor = &sim.actors[sim.actor_count++];
	*actor = (struct actor){ .script = script, .arg = arg, .wake = sim.time };
	if (sim.wild && random_below(2))
		actor->skew = random_below(4 * MINUTE) - 2 * MINUTE;
	sem_init(&actor->turn, 0, 0);
	pthread_create(&actor->thread, NULL, act, actor);
}

void sim_run(void)
{
	sem_init(&all_ended, 0, 0);
	hand_over();
	sem_wait(&all_ended);
	while (sim.actor_count)
		pthread_join(sim.actors[--sim.actor_count].thread, NULL);
}

/* The heartbeat is a thread of its own, so it may come before or after the next request. */
static void tick_if_due(struct actor *self)
{
	if (!self->ticker || sim.time < self->ticker->due || random_below(2))
		return;
	self->ticker->due = sim.time + self->ticker->period;
	self->ticker->tick(self->ticker->arg);
}

/* Mostly short; now and then long enough for another's whole command, or to be taken for dead. */
static int64_t latency(struct actor *self)
{
	int64_t luck = sim.wild ? random_below(1000) : INT64_MAX;
	self->troubled |= luck < 4;
	return luck < 4 ? MINUTE + random_below(MINUTE) : random_below(luck < 50 ? 2 * SECOND : 10);
}

enum fault sim_request(void)
{
	struct actor *self = sim.current;
	if (!self)
		return FAULT_NONE;
	if (!sim_is_dead())
		tick_if_due(self);
	if (!sim_is_dead())
		rest(latency(self));
	if (sim_is_dead())
		return FAULT_CRASH;
	bool due = sim.countdown && !--sim.countdown;
	if (due && sim.meanwhile) {
		sim_spawn(sim.meanwhile, NULL);
		rest(sim.stall);
	}
	enum fault fault = due ? sim.planned : FAULT_NONE;
	if (sim.wild && random_below(150) == 0)
		fault = (enum fault)random_below(FAULTS);
	self->troubled |= fault != FAULT_NONE;
	self->dead = fault == FAULT_CRASH || fault == FAULT_LATE_CRASH;
	return fault;
}

int64_t clock_now(void)
{
	return sim.time + (sim.current ? sim.current->skew : 0);
}

int64_t clock_elapsed(void)
{
	return sim.time - EPOCH;
}

struct error *clock_sleep(int64_t duration)
{
	if (sim_is_dead())
		return error_new(ERR_INTERRUPTED, "dead");
	if (sim.current)
		rest(duration);
	else
		sim_pass(GREATER(duration, 0));
	return NULL;
}

/* The upper half of a linear congruential generator. */
static uint64_t random_half(void)
{
	sim.random = sim.random * 6364136223846793005U + 1442695040888963407U;
	return sim.random >> 32;
}

static uint64_t random_bits(void)
{
	uint64_t high = random_half();
	return high << 32 | random_half();
}

void random_token(char out[TOKEN_SIZE])
{
	uint64_t bits = random_bits();
	str_hex(&bits, sizeof(bits), out);
}

int64_t random_below(int64_t bound)
{
	return bound > 0 ? (int64_t)((random_bits() >> 8) % (uint64_t)bound) : 0;
}

struct ticker *ticker_start(int64_t period, void (*tick)(void *), void *arg)
{
	struct ticker *ticker = NEW(struct ticker);
	*ticker = (struct ticker){ period, sim.time + period, tick, arg };
	if (sim.current)
		sim.current->ticker = ticker;
	return ticker;
}

void ticker_stop(struct ticker *ticker)
{
	if (sim.current)
		sim.current->ticker = NULL;
	free(ticker);
}

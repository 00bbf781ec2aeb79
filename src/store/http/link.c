#include "store/http/link.h"

#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/interrupt.h"

/* What a writer may have in flight before anything is known of the link: one part of a file. */
#define FIRST_WINDOW (8 * MIB)
/* A process that has only read has no heartbeat to be held up, so it need not start so gently. */
#define FIRST_WINDOW_OF_READER (64 * MIB)
/* After that, as much as the link carries in this fraction of the time-out. */
#define WINDOWS_A_TIMEOUT 6
/* A link of unknown speed is taken to carry at least so much within the time-out. */
#define LEAST_A_TIMEOUT MIB
/* A link of known speed may become so many times slower without notice. */
#define MARGIN 4
/* Bytes in flight prolong a silence by no more than so many time-outs. */
#define MOST_TIMEOUTS 10
/* No relay is taken to hold more of one request, so what was sent before that has arrived. */
#define MOST_SWALLOWED (32 * MIB)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct passage *passages;
static bool has_written;

static struct way {
	uint64_t arrived; /* counts the bytes of bulk that are known to have crossed */
	double speed;	  /* in bytes a millisecond; 0 until it is measured */
	bool in_doubt;	  /* a passage has met with silence since it was measured */
	/* Passages enter in order, because a file's reader or writer waits for its oldest part. */
	struct {
		struct passage **items;
		size_t count, capacity;
	} queue;
} ways[LINK_WAYS];

/* A stream has no size, and shows itself only by what it has sent. */
static uint64_t size_of(const struct passage *passage, enum link_way way)
{
	return GREATER(passage->size[way], passage->moved[way]);
}

static bool is_bulk(const struct passage *passage, enum link_way way)
{
	return size_of(passage, way) > LINK_BULK;
}

static uint64_t in_flight(enum link_way way, bool only_bulk)
{
	uint64_t bytes = 0;
	for (const struct passage *passage = passages; passage; passage = passage->next)
		if (!only_bulk || is_bulk(passage, way))
			bytes += size_of(passage, way) - passage->arrived[way];
	return bytes;
}

static double window_of(const struct passage *passage, enum link_way way)
{
	if (ways[way].in_doubt)
		return FIRST_WINDOW;
	if (ways[way].speed > 0)
		return ways[way].speed * (double)passage->timeout / WINDOWS_A_TIMEOUT;
	return has_written ? FIRST_WINDOW : FIRST_WINDOW_OF_READER;
}

static bool has_room(const struct passage *passage, enum link_way way)
{
	uint64_t busy = in_flight(way, true);
	return !busy || (double)(busy + passage->size[way]) <= window_of(passage, way);
}

static void admit(struct passage *passage)
{
	passage->next = passages;
	passages = passage;
	passage->entered = true;
	passage->began = passage->moved_at = clock_elapsed();
	for (enum link_way way = 0; way < LINK_WAYS; way++) {
		passage->link_arrived[way] = ways[way].arrived;
		passage->wary |= ways[way].in_doubt;
	}
}

static void dequeue(struct way *way, size_t index)
{
	memmove(way->queue.items + index, way->queue.items + index + 1,
		(--way->queue.count - index) * sizeof(struct passage *));
}

static void admit_waiting(bool all)
{
	for (enum link_way way = 0; way < LINK_WAYS; way++) {
		while (ways[way].queue.count && (all || has_room(ways[way].queue.items[0], way))) {
			admit(ways[way].queue.items[0]);
			dequeue(&ways[way], 0);
			pthread_cond_broadcast(&changed);
		}
	}
}

/* Every note wakes the waiters after an interruption, and libcurl notes at least once a second. */
static struct error *await_turn(struct passage *passage, struct way *way)
{
	ARRAY_PUSH(&way->queue, passage);
	admit_waiting(false);
	struct error *err = NULL;
	while (!passage->entered && !(err = interrupt_check()))
		pthread_cond_wait(&changed, &lock);
	for (size_t i = 0; i < way->queue.count; i++)
		if (way->queue.items[i] == passage)
			dequeue(way, i);
	admit_waiting(false);
	return err;
}

struct error *link_enter(struct passage *passage)
{
	enum link_way way = is_bulk(passage, LINK_UP) ? LINK_UP : LINK_DOWN;
	struct error *err = NULL;
	pthread_mutex_lock(&lock);
	has_written |= passage->writes;
	if (is_bulk(passage, way))
		err = await_turn(passage, &ways[way]);
	else
		admit(passage);
	pthread_mutex_unlock(&lock);
	return err;
}

/* The speed is what has arrived, of all passages together, during the life of this passage. */
static void note_arrival(struct passage *passage, enum link_way way, uint64_t arrived)
{
	if (!is_bulk(passage, way) || arrived <= passage->arrived[way])
		return;
	ways[way].arrived += arrived - passage->arrived[way];
	passage->arrived[way] = arrived;
	uint64_t bytes = ways[way].arrived - passage->link_arrived[way];
	if (bytes <= LINK_BULK)
		return;
	ways[way].speed = (double)bytes / (double)(clock_elapsed() - passage->began + 1);
	ways[way].in_doubt = false;
}

/*
 * A silent passage may be queued behind bulk that was under way when it fell silent. Later traffic
 * is no excuse, or a dead connection would be kept for as long as there is other work.
 */
static void note_movement(struct passage *mover)
{
	mover->moved_at = clock_elapsed();
	if (!is_bulk(mover, LINK_UP) && !is_bulk(mover, LINK_DOWN))
		return;
	for (struct passage *passage = passages; passage; passage = passage->next)
		if (mover->began <= passage->moved_at)
			passage->excused_at = mover->moved_at;
}

void link_note(struct passage *passage, uint64_t sent, uint64_t received, uint64_t announced)
{
	SCOPED(error_drop) struct error *interrupted = interrupt_check();
	pthread_mutex_lock(&lock);
	if (announced)
		passage->size[LINK_DOWN] = announced;
	if (sent > passage->moved[LINK_UP] || received > passage->moved[LINK_DOWN]) {
		passage->moved[LINK_UP] = GREATER(sent, passage->moved[LINK_UP]);
		passage->moved[LINK_DOWN] = GREATER(received, passage->moved[LINK_DOWN]);
		note_arrival(passage, LINK_UP, sent - LESSER(sent, MOST_SWALLOWED));
		note_arrival(passage, LINK_DOWN, received);
		note_movement(passage);
		admit_waiting(false);
	}
	if (interrupted)
		pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
}

void link_restart_silence(struct passage *passage)
{
	pthread_mutex_lock(&lock);
	passage->moved_at = clock_elapsed();
	pthread_mutex_unlock(&lock);
}

/*
 * How long the bytes in flight may take. Only a passage that began after a silence doubts the
 * measured speed. The passages that a dead link has caught keep to that speed, and so fail in good
 * time.
 */
static int64_t time_to_drain(const struct passage *passage)
{
	double least = (double)LEAST_A_TIMEOUT / (double)passage->timeout, time = 0;
	for (enum link_way way = 0; way < LINK_WAYS; way++) {
		double speed = passage->wary && ways[way].in_doubt ? 0 : ways[way].speed / MARGIN;
		time += (double)in_flight(way, false) / GREATER(speed, least);
	}
	return (int64_t)LESSER(time, (double)passage->timeout * MOST_TIMEOUTS);
}

int64_t link_overdue(const struct passage *passage, int64_t patience)
{
	pthread_mutex_lock(&lock);
	int64_t silence = clock_elapsed() - GREATER(passage->moved_at, passage->excused_at);
	int64_t allowed = passage->timeout + patience;
	if (silence > allowed)
		allowed += time_to_drain(passage) / SECOND * SECOND;
	pthread_mutex_unlock(&lock);
	return silence > allowed ? allowed : 0;
}

void link_leave(struct passage *passage, enum link_ending ending)
{
	if (!passage->entered)
		return;
	pthread_mutex_lock(&lock);
	if (ending == LINK_ANSWERED) {
		note_arrival(passage, LINK_UP, passage->moved[LINK_UP]);
		note_movement(passage);
	}
	for (enum link_way way = 0; way < LINK_WAYS; way++)
		ways[way].in_doubt |= ending == LINK_SILENT && is_bulk(passage, way);
	struct passage **place = &passages;
	while (*place != passage)
		place = &(*place)->next;
	*place = passage->next;
	passage->entered = false;
	/* If the server has gone, the waiters had better find that out together than one by one. */
	admit_waiting(ending == LINK_SILENT &&
		      (is_bulk(passage, LINK_UP) || is_bulk(passage, LINK_DOWN)));
	pthread_mutex_unlock(&lock);
}

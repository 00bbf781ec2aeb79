#include "base/ring.h"

#include <stdatomic.h>

static atomic_bool passes_on;

void ring_note_passing_on(void)
{
	passes_on = true;
}

uint64_t ring_share_ahead(uint64_t left)
{
	return ring_share_at_risk(left) / (passes_on ? 2 : 1);
}

size_t ring_busy(const struct ring *ring)
{
	return ring->started - ring->landed;
}

void *ring_next(const struct ring *ring)
{
	return (char *)ring->slots + ring->started % ring->width * ring->slot_size;
}

void *ring_oldest(const struct ring *ring)
{
	return (char *)ring->slots + ring->landed % ring->width * ring->slot_size;
}

void ring_start(struct ring *ring, struct error *(*fn)(void *slot))
{
	async_start(&ring->calls[ring->started % ring->width], fn, ring_next(ring));
	ring->started++;
}

bool ring_can_land(const struct ring *ring)
{
	const struct async *oldest = &ring->calls[ring->landed % ring->width];
	return ring_busy(ring) && (!oldest->threaded || oldest->has_returned);
}

struct error *ring_land(struct ring *ring)
{
	return ring_busy(ring) ? async_wait(&ring->calls[ring->landed++ % ring->width]) : NULL;
}

struct error *ring_drain(struct ring *ring)
{
	struct error *err = NULL;
	while (ring_busy(ring))
		err = error_first(err, ring_land(ring));
	return err;
}

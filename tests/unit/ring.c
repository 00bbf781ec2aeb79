#include "base/ring.h"

#include "unit/unit.h"

static struct error *square(void *slot)
{
	size_t *number = slot;
	*number *= *number;
	return NULL;
}

TEST_LOOP(results_land_in_the_order_of_their_start, RING_WIDEST)
{
	size_t slots[RING_WIDEST];
	struct ring ring = RING_OVER(slots, (size_t)_i + 1);
	for (size_t i = 0; i < 40; i++) {
		while (ring_busy(&ring) < ring.width && ring.started < 40) {
			*(size_t *)ring_next(&ring) = ring.started;
			ring_start(&ring, square);
		}
		const size_t *result = ring_oldest(&ring);
		OK(ring_land(&ring));
		ck_assert_uint_eq(*result, i * i);
	}
	ck_assert_uint_eq(ring_busy(&ring), 0);
}

static struct error *refuse(void *kind)
{
	return error_new(*(enum error_kind *)kind, "failed");
}

TEST(draining_lands_every_call_and_returns_the_oldest_error)
{
	enum error_kind slots[] = { ERR_FAILED, ERR_DENIED };
	struct ring ring = RING_OVER(slots, 2);
	ring_start(&ring, refuse);
	ring_start(&ring, refuse);
	FAILS(ERR_FAILED, ring_land(&ring));
	ring_start(&ring, refuse);
	FAILS(ERR_DENIED, ring_drain(&ring));
	ck_assert_uint_eq(ring_busy(&ring), 0);
}

#include "core/dataset/heartbeat.h"

#include <stdatomic.h>

struct heartbeat {
	struct dataset *dataset;
	char *key;
	struct ticker *ticker;
	_Atomic int64_t touched_at;
	atomic_bool lapsed, has_beaten;
};

int64_t heartbeat_period(const struct dataset *dataset)
{
	return LESSER(4 * SECOND, dataset->lease / 4 + 1);
}

bool heartbeat_lapsed(struct heartbeat *heartbeat)
{
	if (clock_elapsed() - heartbeat->touched_at >= heartbeat->dataset->lease)
		heartbeat->lapsed = true;
	return heartbeat->lapsed;
}

/* A failed beat does not fail the work: at worst the owner is fenced, and then notices that. */
static void beat(void *arg)
{
	struct heartbeat *heartbeat = arg;
	int64_t began = clock_elapsed();
	heartbeat->has_beaten = true;
	SCOPED(error_drop)
	struct error *err = store_touch(heartbeat->dataset->store, heartbeat->key);
	heartbeat_lapsed(heartbeat);
	if (!err)
		heartbeat->touched_at = began;
}

struct heartbeat *heartbeat_start(struct dataset *dataset, const char *key, int64_t touched_at)
{
	struct heartbeat *heartbeat = NEW(struct heartbeat);
	heartbeat->dataset = dataset;
	heartbeat->key = str_copy(key);
	heartbeat->touched_at = touched_at;
	heartbeat->ticker = ticker_start(heartbeat_period(dataset), beat, heartbeat);
	return heartbeat;
}

bool heartbeat_stop(struct heartbeat *heartbeat)
{
	ticker_stop(heartbeat->ticker);
	bool has_beaten = heartbeat->has_beaten;
	free(heartbeat->key);
	free(heartbeat);
	return has_beaten;
}

/* Touching a key every few seconds, so that others can tell a slow owner from a dead one. */
#pragma once

#include "core/dataset/dataset.h"

struct heartbeat;

int64_t heartbeat_period(const struct dataset *dataset);
/* `touched_at` is a clock_elapsed() from just before the owner's first sign of life. */
struct heartbeat *heartbeat_start(struct dataset *dataset, const char *key, int64_t touched_at);
/* Might anyone have seen the key silent for a lease? */
bool heartbeat_lapsed(struct heartbeat *heartbeat);
/* Returns whether the heartbeat has ever tried to touch the key. */
bool heartbeat_stop(struct heartbeat *heartbeat);
DEFINE_DROP(heartbeat_drop, struct heartbeat, heartbeat_stop)

/*
 * Where an object is replaced in place, repairs take turns. Otherwise one could read an object that
 * another has just emptied, or delete the standby that another still needs.
 */
#pragma once

#include "core/dataset/heartbeat.h"

/* It starts zeroed. */
struct turn {
	struct dataset *dataset; /* once the turn has been taken */
	char *claim;
	struct heartbeat *heartbeat;
};

/*
 * Waits until no other repair is at work, or ERR_CONFLICT. A killed one holds it up for a lease.
 * Call it once. It does nothing if the store needs no turns.
 */
struct error *turn_take(struct turn *turn, struct dataset *dataset) MUST_USE;
void turn_release(struct turn *turn);

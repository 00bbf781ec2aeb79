/*
 * A command that makes many versions in a row, as a mirror does, carries what it has learnt from
 * one to the next. None of it stands in for a step of the protocol: each version still has its own
 * claim, and sees afterwards that its base is there.
 */
#pragma once

#include <jansson.h>
#include <stdatomic.h>

#include "core/dataset/dataset.h"

/* A writer's bases are among so many of the newest versions. */
#define SERIES_RECENT 6

struct series {
	struct dataset *dataset;
	/* The last few names, oldest first. A search for the latest starts at the first. */
	int64_t recent[SERIES_RECENT];
	json_t *made; /* its keys are the tokens of the versions that the command has made */
	atomic_bool saw_stale_stamp; /* as in struct transfer */
};

/* The dataset has the series until series_end(). */
void series_begin(struct series *series, struct dataset *dataset);
void series_end(struct series *series);

/* Tells of a name that the dataset has already. Names come oldest first. */
void series_pass(struct series *series, const char *name);
/* Tells of a new version, all of whose objects its writer has either written or looked at. */
void series_add(struct series *series, const char *name, const json_t *manifest);
/* Is this such a version, so that its objects need no second look? */
bool series_vouches_for(const struct dataset *dataset, const json_t *manifest);

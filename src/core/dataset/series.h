/*
 * A command that makes many versions in a row, as a mirror does, carries what it has learnt from
 * one to the next. None of it stands in for a step of the protocol: each version still has its own
 * claim, and sees afterwards that its base is there.
 */
#pragma once

#include <jansson.h>

#include "core/dataset/dataset.h"

struct series {
	struct dataset *dataset;
	/* A name at which the search for the latest version may start, or TIME_NONE. */
	int64_t recent;
	json_t *made; /* its keys are the tokens of the versions that the command has made */
};

/* The dataset has the series until series_end(). */
void series_begin(struct series *series, struct dataset *dataset);
void series_end(struct series *series);

/* Tells of a new version, all of whose objects its writer has either written or looked at. */
void series_add(struct series *series, const char *name, const json_t *manifest);
/* Is this such a version, so that its objects need no second look? */
bool series_vouches_for(const struct dataset *dataset, const json_t *manifest);

/*
 * Learning what a writer's shared bases are made of, from their extents and from those tables of
 * contents that can help it. What is missing or damaged is left out, so that the writer stores it
 * anew.
 */
#pragma once

#include "core/layout/packed/gather.h"
#include "core/layout/packed/stock.h"
#include "core/layout/plan.h"

struct surveyed_file {
	uint32_t first, count; /* its stretch of the sequence */
	bool usable;	       /* its packs are fit, so it may be named again */
	bool in_doubt;	       /* usable only for a file that is seen to have the same chunks */
	bool is_known;	       /* its stretch has all its chunks */
};

/* A zeroed survey knows no file. */
struct survey {
	const struct bases *bases;
	struct surveyed_file **files;  /* for each file of each shared base; else NULL */
	struct chunk_numbers sequence; /* the known chunks of all those files, in order */
};

/* Fills an empty stock for the plan of the new files, and chooses what to gather unless merging. */
struct error *survey_bases(const struct plan *plan, struct stock *stock,
			   struct gathering *gathering, struct survey *out) MUST_USE;
struct surveyed_file survey_of(const struct survey *survey, const struct base *base,
			       const struct file *old);
/* As survey_of(), for the first shared base that has a file at this path. `old` gets that file. */
struct surveyed_file survey_find(const struct survey *survey, const char *path,
				 const struct file **old);
void survey_release(struct survey *survey);

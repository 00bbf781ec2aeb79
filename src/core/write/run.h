/* A job from beginning to end, around a program that fills it. */
#pragma once

#include "core/write/commit.h"

struct run_program {
	/* Returns when it has ended. Sets `outlived` if a process that it began is left. */
	struct error *(*launch)(void *arg, const char *job, bool *outlived);
	void *arg;
};

/* If the program fails, the job is dropped. If the commit does, the job is kept for another. */
struct error *run_job(struct dataset *dataset, struct run_program program,
		      const struct publish_options *options, struct commit_options checks,
		      struct publish_result *out) MUST_USE;

/* Publishing a job as one version, once, however often and by however many it is asked for. */
#pragma once

#include "core/job/job.h"
#include "core/write/publish.h"

#define ANY_TASKS UINT64_MAX

struct commit_options {
	uint64_t expect_tasks; /* or ANY_TASKS, for all that have begun */
	bool checksum;	       /* read the files that have no hash yet */
	bool engine_lives;     /* it could still write, so its files are copied and not linked */
};

/* An empty job gives a result without a version. */
struct error *commit(struct job *job, const struct publish_options *options,
		     const struct commit_options *checks, struct publish_result *out) MUST_USE;

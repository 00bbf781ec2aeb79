/* The steps of a job's commit that come after the commit point. Anyone may repeat them. */
#pragma once

#include "core/job/job.h"

/* If the manifest names a job, moves its files into place where that is due, and ends its chain. */
struct error *job_finish(struct dataset *dataset, const char *name, const json_t *manifest)
	MUST_USE;

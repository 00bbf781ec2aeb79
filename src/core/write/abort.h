/* Waiting for the commits that are bound to a job, and ending one without a version. */
#pragma once

#include "core/job/chain.h"

/* Goes on to the end or to the first free number, waiting at each binding for its writer. */
struct error *job_follow(struct job *job, struct chain *chain, int64_t deadline) MUST_USE;
/* Seals the job and brings its chain to an end: `aborted`, unless it is done. */
struct error *job_end(struct job *job, struct chain *chain, int64_t deadline) MUST_USE;
/* The same for a user, who is told if it is too late. */
struct error *job_abort(struct job *job, int64_t deadline) MUST_USE;

/* Ending a job: as one version, however many commits ask for that, or with no version. */
#pragma once

#include "core/job/job.h"
#include "core/write/publish.h"

#define ANY_TASKS UINT64_MAX

struct commit_options {
	uint64_t expect_tasks; /* or ANY_TASKS, for all that have begun */
	bool checksum;	       /* read the files that have no hash yet */
	bool engine_lives;     /* it could still write, so its files are copied and not linked */
};

/* Begins a job, and a new dataset's encryption if `layout` says so. That may be NULL. */
struct error *job_start(struct dataset *dataset, const char *layout, struct job **out) MUST_USE;

/* An empty job gives a result without a version. */
struct error *commit(struct job *job, const struct publish_options *given,
		     const struct commit_options *checks, struct publish_result *out) MUST_USE;

/* Seals the job and ends its chain: with `aborted`, unless a commit has ended it with `done`. */
struct error *job_end(struct job *job, struct chain *chain, int64_t deadline) MUST_USE;
/* Ends the job and drops its staged files. ERR_CONFLICT if the job has been committed. */
struct error *job_abort(struct job *job, int64_t deadline) MUST_USE;

struct run_program {
	/* Returns when the program has ended. Sets `outlived` if a process of its own lives on. */
	struct error *(*launch)(void *arg, const char *job, bool *outlived);
	void *arg;
};

/*
 * Begins a job, has the program fill it, and commits. If the program fails, the job is dropped. If
 * the commit fails, the job is kept for another try. An encrypted dataset is refused.
 */
struct error *run_job(struct dataset *dataset, struct run_program program,
		      const struct publish_options *options, struct commit_options checks,
		      struct publish_result *out) MUST_USE;

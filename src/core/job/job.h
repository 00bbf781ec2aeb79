/*
 * A job is a folder in which many processes stage one version. attempt.h stages files,
 * write/commit.h publishes them, and chain.h makes sure that they are published once.
 */
#pragma once

#include "core/dataset/heartbeat.h"
#include "core/dataset/record.h"

/* Keys within a job's folder. */
#define JOB_RECORD "_job"
#define JOB_SEAL "_sealed"
#define JOB_SEALING "_sealing." /* and a token: a seal that its commit may yet lift */
#define JOB_TASKS "_tasks"
#define JOB_NOTICES "_tasks-begun"
#define JOB_FILES "_files"
#define JOB_CHAIN "_fate." /* and a number */

struct job {
	struct dataset *dataset;
	char *id; /* the time at which the job began, and a token */
	struct store *store;
	char *staged; /* the key at which an engine may write the payload */
	char *url;    /* of `staged`; users know the job by this URL */
};

struct job_status {
	bool exists;
	bool sealed; /* for good */
	bool closed; /* the job takes no tasks, perhaps only for now */
	unsigned chain_length;
};

struct error *job_begin(struct dataset *dataset, struct job **out) MUST_USE;
/* job_open() and job_at() send no request. A job has its own reference to the dataset's store. */
struct error *job_open(const char *location, struct job **out) MUST_USE;
struct job *job_at(const struct dataset *dataset, const char *id);
void job_free(struct job *job);
DEFINE_DROP(job_drop, struct job, job_free)

/* Turns a key within the job's folder into a key within the dataset. */
char *job_key(const struct job *job, const char *key);
bool job_is_location(const char *location);
/* When a job began, or TIME_NONE if `id` is no job's id. */
int64_t job_began(const char *id);

/* Where a store can rename but not copy, the staged files are moved rather than sent again. */
static inline bool job_moves_files(const struct store *store)
{
	return store_traits(store)->renames && !store_traits(store)->copies;
}
/* Takes one request. */
struct error *job_look(struct job *job, struct job_status *out) MUST_USE;
struct error *job_missing(const struct job *job);
/* Keeps prunes from taking the job for abandoned, however long nothing is written to it. */
struct heartbeat *job_keep_alive(struct job *job);

/* Both are for a job whose chain has ended. job_drop_staged() leaves the job's records. */
struct error *job_drop_staged(struct job *job) MUST_USE;
struct error *job_delete(struct job *job) MUST_USE;

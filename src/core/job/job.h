/*
 * A job is a folder in which many processes stage one version. attempt.h stages files,
 * write/commit.h publishes them, and the job's chain makes sure that they are published once.
 */
#pragma once

#include "core/dataset/heartbeat.h"
#include "core/version/version.h"

/* Keys within a job's folder. */
#define JOB_RECORD "_job"
#define JOB_SEAL "_sealed"
#define JOB_SEALING "_sealing." /* and a token: a seal that its commit may yet lift */
#define JOB_TASKS "_tasks"
#define JOB_NOTICES "_tasks-begun"
#define JOB_FILES "_files"
#define JOB_CHAIN "_fate."    /* and a number */
#define JOB_LAYOUT "_layout." /* and the layout that the job was begun for */

struct job {
	struct dataset *dataset;
	char *id; /* the time at which the job began, a token, and whether it is encrypted */
	bool is_encrypted; /* then only tasks may fill it */
	struct store *store;
	char *staged; /* the key at which an engine may write the payload */
	char *url;    /* of `staged`; users know the job by this URL */
};

struct job_status {
	bool exists;
	bool sealed; /* for good */
	bool closed; /* the job takes no tasks, perhaps only for now */
	unsigned chain_length;
	const char *layout; /* or NULL */
};

/* The job is encrypted if the dataset is known to be. */
struct error *job_begin(struct dataset *dataset, struct job **out) MUST_USE;
/* Leaves the layout for a commit that names none. */
struct error *job_note_layout(struct job *job, const char *layout) MUST_USE;
/* job_open() and job_at() send no request. A job has its own reference to the dataset's store. */
struct error *job_open(const char *location, struct job **out) MUST_USE;
struct job *job_at(const struct dataset *dataset, const char *id);
void job_free(struct job *job);
DEFINE_DROP(job_drop, struct job, job_free)

static inline struct error *job_open_dataset(const char *location, struct dataset **out)
{
	SCOPED(job_drop) struct job *job = NULL;
	TRY(job_open(location, &job));
	*out = dataset_clone(job->dataset);
	return NULL;
}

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
/* Unlocks the dataset of an encrypted job, and refuses a clear job in an encrypted dataset. */
struct error *job_admit(const struct job *job) MUST_USE;
/* Takes one request. */
struct error *job_look(struct job *job, struct job_status *out) MUST_USE;
struct error *job_missing(const struct job *job);
/* Keeps prunes from taking the job for abandoned, however long nothing is written to it. */
struct heartbeat *job_keep_alive(struct job *job);

/* Both are for a job whose chain has ended. job_drop_staged() leaves the job's records. */
struct error *job_drop_staged(struct job *job) MUST_USE;
struct error *job_delete(struct job *job) MUST_USE;

/*
 * A chain of records numbered 1, 2, and so on decides what becomes of a job. Each is created only
 * if absent, so exactly one command wins each number. A `binding` gives one writer the sole right
 * to publish the job, until that writer's claim is gone. `done` and `aborted` end the chain.
 */

/* How far a command has followed the chain. Zeroed, it is at the start. */
struct chain {
	unsigned passed;
	json_t *end; /* `done` or `aborted`, once one is reached */
};

void chain_release(struct chain *chain);
bool chain_is_ended_by(const json_t *header);

struct error *chain_read(struct job *job, unsigned number, enum record_depth depth,
			 struct record *out) MUST_USE;
/* Gives the header of the last record if that record ends the chain, or else NULL. */
struct error *chain_read_end(struct job *job, const struct job_status *status, json_t **out)
	MUST_USE;
/* Is the next number taken? */
struct error *chain_has_next(struct job *job, const struct chain *chain, bool *out) MUST_USE;
/* Tries to create the record, which needs a token, as the next number. If `won`, moves past it. */
struct error *chain_extend(struct job *job, struct chain *chain, const struct record *record,
			   bool *won) MUST_USE;
/* A `done` or an `aborted` header to extend a chain with. */
json_t *chain_ending(const char *type, const char *version, const char *reason);

/*
 * The steps after the commit point, which anyone may repeat. If the manifest names a job, moves the
 * job's files into place where that is due, and ends the job's chain.
 */
struct error *job_finish(struct dataset *dataset, const char *name, const json_t *manifest)
	MUST_USE;

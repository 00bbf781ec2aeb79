/*
 * A job is a folder in which many processes stage one version. Its fate is a chain of records 1, 2,
 * and so on, each created if absent: a binding to the writer that is trying to publish it, `done`
 * or `aborted`. task.h stages files, and commit.h publishes them.
 */
#pragma once

#include "core/dataset/claim.h"
#include "core/dataset/record.h"

/* Keys within a job's folder. */
#define JOB_RECORD "_job"
#define JOB_SEAL "_sealed"
#define JOB_TASKS "_tasks"
#define JOB_FILES "_files"

struct job {
	struct dataset *dataset;
	char *id; /* the time at which it began, and a token */
	struct store *store;
	char *staged; /* the key at which an engine may write the payload */
	char *url;    /* of that place; users know the job by it */
};

struct job_status {
	bool exists, sealed;
	unsigned fates;
};

struct error *job_begin(struct dataset *dataset, struct job **out) MUST_USE;
/* These send no request. The job has its own reference to the dataset's store. */
struct error *job_open(const char *location, struct job **out) MUST_USE;
struct job *job_at(const struct dataset *dataset, const char *id);
void job_free(struct job *job);
DEFINE_DROP(job_drop, struct job, job_free)

bool job_is_location(const char *location);
/* When a job began, or TIME_NONE if that is no job's id. */
int64_t job_began(const char *id);
/* One request. */
struct error *job_look(struct job *job, struct job_status *out) MUST_USE;
struct error *job_missing(const struct job *job);
/* Shows that the job is in use, however long nothing is written to it. */
struct heartbeat *job_keep_alive(struct job *job);

/* How far along the chain someone has come. Zeroed, it is at the start. */
struct chain {
	unsigned passed;
	json_t *end; /* `done` or `aborted`, once one is reached */
};

void chain_release(struct chain *chain);
/* Goes on to the end or to the first free number, waiting at each binding for its writer. */
struct error *job_follow(struct job *job, struct chain *chain, int64_t deadline) MUST_USE;
/* Is the next number taken? */
struct error *job_has_next(struct job *job, const struct chain *chain, bool *out) MUST_USE;
/* Tries for the next number. The record needs a token. If it is `won`, the chain moves past it. */
struct error *job_extend(struct job *job, struct chain *chain, json_t *header,
			 const struct filelist *files, bool *won) MUST_USE;
/* A `done` or an `aborted` record to extend a chain with. */
json_t *job_ending(const char *type, const char *version, const char *reason);

/* Does what is left after a manifest's commit point, if it names a job. Anyone may repeat it. */
struct error *job_finish(struct dataset *dataset, const char *name, const json_t *manifest)
	MUST_USE;
/* Seals the job and brings its chain to an end: `aborted`, unless it is done. */
struct error *job_end(struct job *job, struct chain *chain, int64_t deadline) MUST_USE;
/* The same for a user, who is told if it is too late. */
struct error *job_abort(struct job *job, int64_t deadline) MUST_USE;

/* Only for a job whose chain has ended. The first leaves the records, the second nothing. */
struct error *job_drop_staged(struct job *job) MUST_USE;
struct error *job_delete(struct job *job) MUST_USE;

struct job_summary {
	struct job *job;
	size_t tasks;
	bool open, sealed;
};

/* The jobs that are neither done nor aborted, oldest first. */
struct job_list {
	struct job_summary *items;
	size_t count, capacity;
};

struct error *job_list_open(struct dataset *dataset, struct job_list *out) MUST_USE;
void job_list_release(struct job_list *list);
/* Reads the last record of the chain, and gives it if that ends the chain. */
struct error *job_read_end(struct job *job, const struct job_status *status, json_t **out) MUST_USE;
char *job_fate_key(unsigned number);

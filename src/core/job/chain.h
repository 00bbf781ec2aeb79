/*
 * A chain of records numbered 1, 2, and so on decides what becomes of a job. Each is created only
 * if absent, so exactly one command wins each number. A `binding` gives one writer the sole right
 * to publish the job, until that writer's claim is gone. `done` and `aborted` end the chain.
 */
#pragma once

#include "core/job/job.h"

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

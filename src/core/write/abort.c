#include "core/write/abort.h"

#include "core/write/settle.h"

struct error *job_follow(struct job *job, struct chain *chain, int64_t deadline)
{
	while (!chain->end) {
		SCOPED(record_release) struct record next = { 0 };
		SCOPED(claims_release) struct claims claims = { 0 };
		TRY(chain_read(job, chain->passed + 1, RECORD_HEADER, &next));
		if (!next.header)
			return NULL;
		if (chain_is_ended_by(next.header)) {
			chain->end = TAKE(next.header);
		} else {
			TRY(claims_list(job->dataset, &claims));
			TRY(settle_await(job->dataset, &claims, record_text(next.header, "version"),
					 record_text(next.header, "token"), deadline));
		}
		chain->passed++;
	}
	return NULL;
}

struct error *job_end(struct job *job, struct chain *chain, int64_t deadline)
{
	TRY(store_put(job->store, JOB_SEAL, "", 0, WRITE_REPLACE));
	for (;;) {
		TRY(job_follow(job, chain, deadline));
		if (chain->end)
			return NULL;
		json_auto_t *aborted = chain_ending("aborted", NULL, NULL);
		bool won;
		TRY(chain_extend(job, chain, &(struct record){ aborted }, &won));
	}
}

struct error *job_abort(struct job *job, int64_t deadline)
{
	struct job_status status;
	TRY(job_look(job, &status));
	if (!status.exists)
		return job_missing(job);
	SCOPED(chain_release) struct chain chain = { 0 };
	TRY(job_end(job, &chain, deadline));
	if (record_is(chain.end, "done"))
		return error_new(ERR_CONFLICT, "cannot abort %s: it was committed as version %s",
				 job->url, record_text(chain.end, "version"));
	return job_drop_staged(job);
}

#include "core/job/chain.h"

#include "core/dataset/name.h"

void chain_release(struct chain *chain)
{
	json_decref(TAKE(chain->end));
}

bool chain_is_ended_by(const json_t *header)
{
	return record_is(header, "done") || record_is(header, "aborted");
}

struct error *chain_read(struct job *job, unsigned number, enum record_depth depth,
			 struct record *out)
{
	SCOPED(str_drop) char *key = str_format(JOB_CHAIN "%u", number);
	TRY(record_read(job->store, key, depth, out));
	const char *version = record_text(out->header, "version");
	bool is_binding = record_is(out->header, "binding") && record_text(out->header, "token");
	if (!out->header || record_is(out->header, "aborted") ||
	    ((is_binding || chain_is_ended_by(out->header)) && version &&
	     name_time(version) != TIME_NONE))
		return NULL;
	return error_new(ERR_DAMAGED, "%s/%s is not a record of a job's chain",
			 store_url(job->store), key);
}

struct error *chain_read_end(struct job *job, const struct job_status *status, json_t **out)
{
	SCOPED(record_release) struct record last = { 0 };
	if (status->chain_length)
		TRY(chain_read(job, status->chain_length, RECORD_HEADER, &last));
	*out = chain_is_ended_by(last.header) ? TAKE(last.header) : NULL;
	return NULL;
}

struct error *chain_has_next(struct job *job, const struct chain *chain, bool *out)
{
	SCOPED(record_release) struct record next = { 0 };
	TRY(chain_read(job, chain->passed + 1, RECORD_HEADER, &next));
	*out = next.header != NULL;
	return NULL;
}

struct error *chain_extend(struct job *job, struct chain *chain, const struct record *record,
			   bool *won)
{
	SCOPED(str_drop) char *name = str_format(JOB_CHAIN "%u", chain->passed + 1);
	SCOPED(str_drop) char *key = job_key(job, name);
	json_auto_t *standing = NULL;
	TRY(record_create(job->dataset, key, record, &standing));
	*won = standing == record->header;
	chain->passed += *won;
	if (*won && chain_is_ended_by(standing))
		chain->end = TAKE(standing);
	return NULL;
}

json_t *chain_ending(const char *type, const char *version, const char *reason)
{
	char token[TOKEN_SIZE];
	random_token(token);
	json_t *header = record_header(type, token);
	record_set(header, "version", version);
	record_set(header, "reason", reason);
	return header;
}

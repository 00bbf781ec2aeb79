/* A job's chain of records, and the steps that end it. */
#include "base/path.h"
#include "base/pool.h"
#include "core/content/content.h"
#include "core/job/job.h"
#include "core/write/settle.h"

void chain_release(struct chain *chain)
{
	json_decref(TAKE(chain->end));
}

static bool is_end(const json_t *header)
{
	return record_is(header, "done") || record_is(header, "aborted");
}

static struct error *read_fate(struct job *job, unsigned number, enum record_depth depth,
			       struct record *out)
{
	SCOPED(str_drop) char *key = job_fate_key(number);
	TRY(record_read(job->store, key, depth, out));
	const char *version = record_text(out->header, "version");
	bool is_binding = record_is(out->header, "binding") && record_text(out->header, "token");
	if (!out->header || record_is(out->header, "aborted") ||
	    ((is_binding || is_end(out->header)) && version && name_time(version) != TIME_NONE))
		return NULL;
	return error_new(ERR_DAMAGED, "%s/%s is not a record of a job's fate",
			 store_url(job->store), key);
}

struct error *job_read_end(struct job *job, const struct job_status *status, json_t **out)
{
	SCOPED(record_release) struct record last = { 0 };
	if (status->fates)
		TRY(read_fate(job, status->fates, RECORD_HEADER, &last));
	*out = is_end(last.header) ? TAKE(last.header) : NULL;
	return NULL;
}

struct error *job_has_next(struct job *job, const struct chain *chain, bool *out)
{
	SCOPED(record_release) struct record next = { 0 };
	TRY(read_fate(job, chain->passed + 1, RECORD_HEADER, &next));
	*out = next.header != NULL;
	return NULL;
}

struct error *job_follow(struct job *job, struct chain *chain, int64_t deadline)
{
	while (!chain->end) {
		SCOPED(record_release) struct record fate = { 0 };
		SCOPED(claims_release) struct claims claims = { 0 };
		TRY(read_fate(job, chain->passed + 1, RECORD_HEADER, &fate));
		if (!fate.header)
			return NULL;
		if (is_end(fate.header)) {
			chain->end = TAKE(fate.header);
		} else {
			TRY(claims_list(job->dataset, &claims));
			TRY(settle_await(job->dataset, &claims, record_text(fate.header, "version"),
					 record_text(fate.header, "token"), deadline));
		}
		chain->passed++;
	}
	return NULL;
}

struct error *job_extend(struct job *job, struct chain *chain, json_t *header,
			 const struct filelist *files, bool *won)
{
	SCOPED(str_drop) char *fate = job_fate_key(chain->passed + 1);
	SCOPED(str_drop) char *key = str_format(JOBS_DIR "/%s/%s", job->id, fate);
	json_auto_t *standing = NULL;
	TRY(record_create(job->dataset, key, header, files, &standing));
	*won = standing == header;
	chain->passed += *won;
	if (*won && is_end(header))
		chain->end = TAKE(standing);
	return NULL;
}

json_t *job_ending(const char *type, const char *version, const char *reason)
{
	char token[TOKEN_SIZE];
	random_token(token);
	json_t *header = record_header(type, token);
	record_set(header, "version", version);
	record_set(header, "reason", reason);
	return header;
}

struct moves {
	struct job *job;
	const struct filelist *files;
	const char *work;
};

/* A file that is no longer staged has been moved, by an earlier try or by someone beside us. */
static struct error *move_file(size_t index, void *arg)
{
	const struct moves *moves = arg;
	const struct job *job = moves->job;
	const struct file *file = &moves->files->items[index];
	if (file->is_dir)
		return NULL;
	SCOPED(str_drop) char *staged = place_key(&(struct place){ .key = job->staged }, file);
	SCOPED(str_drop) char *from = str_format(JOBS_DIR "/%s/%s", job->id, staged);
	SCOPED(str_drop) char *to = path_join(moves->work, file->path);
	struct error *err = store_rename(job->dataset->store, from, to);
	return error_ignore(error_ignore(err, ERR_NOT_FOUND), ERR_CONFLICT);
}

static struct error *move_into_place(struct job *job, unsigned number, const char *name)
{
	struct store *store = job->dataset->store;
	SCOPED(record_release) struct record binding = { 0 };
	TRY(read_fate(job, number, RECORD_WHOLE, &binding));
	if (!record_is(binding.header, "binding"))
		return error_hint(error_new(ERR_DAMAGED,
					    "cannot finish version %s: its job %s is gone", name,
					    job->url),
				  "'dsver prune --version %s --force' gives it up", name);
	const char *token = record_text(binding.header, "token");
	if (strchr(token, '/'))
		return error_new(ERR_DAMAGED, "the job %s is bound to no writer", job->url);
	SCOPED(str_drop) char *work = dataset_work_key(name, token);
	TRY(store_make_dir(store, WORK_DIR, true));
	TRY(pool_for(binding.files.count, store_traits(store)->width, move_file,
		     &(struct moves){ job, &binding.files, work }));
	struct error *err = settle_place(job->dataset, name, token);
	if (error_catch(&err, ERR_NOT_FOUND))
		store_tidy(store, name);
	return error_ignore(err, ERR_CONFLICT);
}

struct error *job_finish(struct dataset *dataset, const char *name, const json_t *manifest)
{
	const json_t *account = json_object_get(manifest, "job");
	if (!account)
		return NULL;
	const char *id = record_text(account, "id");
	json_int_t number = json_integer_value(json_object_get(account, "binding"));
	if (!id || job_began(id) == TIME_NONE || number < 1 || number >= INT32_MAX)
		return error_new(ERR_DAMAGED, "the manifest of %s in %s names no job", name,
				 dataset->url);
	SCOPED(job_drop) struct job *job = job_at(dataset, id);
	if (json_is_true(json_object_get(account, "moves")))
		TRY(move_into_place(job, (unsigned)number, name));
	SCOPED(chain_release) struct chain chain = { (unsigned)number };
	json_auto_t *done = job_ending("done", name, NULL);
	bool won;
	return job_extend(job, &chain, done, NULL, &won);
}

struct error *job_end(struct job *job, struct chain *chain, int64_t deadline)
{
	TRY(store_put(job->store, JOB_SEAL, "", 0, WRITE_REPLACE));
	for (;;) {
		TRY(job_follow(job, chain, deadline));
		if (chain->end)
			return NULL;
		json_auto_t *aborted = job_ending("aborted", NULL, NULL);
		bool won;
		TRY(job_extend(job, chain, aborted, NULL, &won));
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

#include "core/job/finish.h"

#include "base/path.h"
#include "base/pool.h"
#include "core/content/content.h"
#include "core/job/chain.h"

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
	TRY(chain_read(job, number, RECORD_WHOLE, &binding));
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
	struct error *err = dataset_place_work(job->dataset, name, token);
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
	json_auto_t *done = chain_ending("done", name, NULL);
	bool won;
	return chain_extend(job, &chain, &(struct record){ done }, &won);
}

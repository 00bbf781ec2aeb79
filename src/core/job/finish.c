#include "core/job/finish.h"

#include "base/path.h"
#include "base/pool.h"
#include "core/content/content.h"
#include "core/job/chain.h"
#include "core/layout/layouts.h"
#include "core/version/manifest.h"

#define MOVE_TRIES 8

struct moves {
	struct job *job;
	const struct layout *layout;
	const struct filelist *files;
	const char *work, *token;
};

/*
 * A file that is no longer staged has been moved, by an earlier try or by someone beside us. If it
 * is still there, then an object's directory is missing: a collector removes the empty ones.
 */
static struct error *move_file(size_t index, void *arg)
{
	const struct moves *moves = arg;
	const struct job *job = moves->job;
	struct store *store = job->dataset->store;
	const struct file *file = &moves->files->items[index];
	if (file->is_dir)
		return NULL;
	SCOPED(str_drop) char *staged = place_key(&(struct place){ .key = job->staged }, file);
	SCOPED(str_drop) char *from = job_key(job, staged);
	SCOPED(str_drop)
	char *to = moves->layout->moved_key(job->dataset, moves->work, moves->token, file, index);
	SCOPED(str_drop) char *dir = path_dir(to);
	for (int tries = 0; tries < MOVE_TRIES; tries++) {
		struct error *err = store_rename(store, from, to);
		if (!error_catch(&err, ERR_NOT_FOUND) || !object_at_key(to))
			return error_ignore(err, ERR_CONFLICT);
		err = store_stat(store, from, &(struct store_info){ 0 });
		if (err)
			return error_ignore(err, ERR_NOT_FOUND);
		TRY(store_make_dir(store, dir, true));
	}
	return error_new(ERR_FAILED, "cannot move %s into %s/%s", file->path, job->dataset->url,
			 dir);
}

static struct error *move_into_place(struct job *job, unsigned number, const char *name,
				     const struct layout *layout)
{
	struct store *store = job->dataset->store;
	SCOPED(record_release) struct record binding = { 0 };
	TRY(chain_read(job, number, RECORD_WHOLE, &binding));
	if (!record_is(binding.header, "binding"))
		return error_hint(error_new(ERR_DAMAGED,
					    "cannot finish version %s: its job %s is gone", name,
					    job->url),
				  "'dsver prune %s --version %s --force' gives it up",
				  job->dataset->url, name);
	const char *token = record_text(binding.header, "token");
	if (strchr(token, '/') || !layout->moved_key)
		return error_new(ERR_DAMAGED, "the job %s is bound to no writer", job->url);
	SCOPED(str_drop) char *work = dataset_work_key(name, token);
	TRY(store_make_dir(store, WORK_DIR, true));
	TRY(pool_for(binding.files.count, store_traits(store)->width, move_file,
		     &(struct moves){ job, layout, &binding.files, work, token }));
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
	uint64_t number = record_number(account, "binding");
	if (!id || job_began(id) == TIME_NONE || number < 1 || number >= INT32_MAX)
		return error_new(ERR_DAMAGED, "the manifest of %s in %s names no job", name,
				 dataset->url);
	SCOPED(job_drop) struct job *job = job_at(dataset, id);
	enum layout_id layout;
	TRY(manifest_layout(manifest, &layout));
	if (record_flag(account, "moves"))
		TRY(move_into_place(job, (unsigned)number, name, layout_get(layout)));
	SCOPED(chain_release) struct chain chain = { (unsigned)number };
	json_auto_t *done = chain_ending("done", name, NULL);
	bool won;
	return chain_extend(job, &chain, &(struct record){ done }, &won);
}

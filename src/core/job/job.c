#include "core/job/job.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "base/pool.h"
#include "core/content/content.h"
#include "core/dataset/discover.h"
#include "core/dataset/hint.h"
#include "core/dataset/keyring.h"
#include "core/dataset/name.h"
#include "core/dataset/recognize.h"
#include "core/dataset/tidy.h"
#include "core/dataset/trial.h"
#include "core/layout/layout.h"
#include "core/version/manifest.h"
#include "core/version/renamed.h"

#define STAGED_PREFIX "staged-"
#define JOB_PULSE "_alive"
#define MOVE_TRIES 8
/* Ends the id of an encrypted job. Release 2.0 takes that for no job, and so stages nothing. */
#define ENCRYPTED_SUFFIX ".encrypted"
/* An encrypted job's URL is below this. With real directories, a file there bars engines. */
#define JOB_BARRIER "_no-engines"

int64_t job_began(const char *id)
{
	SCOPED(str_drop) char *name = name_leading(id);
	const char *token = name ? str_after(id + strlen(name), "-") : NULL;
	size_t suffix = str_ends_with(id, ENCRYPTED_SUFFIX) ? strlen(ENCRYPTED_SUFFIX) : 0;
	bool well_formed = token && strlen(token) == TOKEN_SIZE - 1 + suffix && !strchr(token, '/');
	return well_formed ? name_time(name) : TIME_NONE;
}

struct job *job_at(const struct dataset *dataset, const char *id)
{
	SCOPED(str_drop) char *key = path_join(JOBS_DIR, id);
	struct job *job = NEW(struct job);
	job->dataset = dataset_clone(dataset);
	job->id = str_copy(id);
	job->store = store_child(dataset->store, key);
	job->is_encrypted = str_ends_with(id, ENCRYPTED_SUFFIX);
	job->staged = str_format("%s" STAGED_PREFIX "%s", job->is_encrypted ? JOB_BARRIER "/" : "",
				 dataset->name);
	job->url = store_key_url(job->store, job->staged);
	return job;
}

void job_free(struct job *job)
{
	dataset_free(job->dataset);
	store_free(job->store);
	free(job->id);
	free(job->staged);
	free(job->url);
	free(job);
}

char *job_key(const struct job *job, const char *key)
{
	return str_format(JOBS_DIR "/%s/%s", job->id, key);
}

bool job_is_location(const char *location)
{
	return strstr(location, "/" JOBS_DIR "/") != NULL;
}

struct error *job_open(const char *location, struct job **out)
{
	SCOPED(store_drop) struct store *staged = NULL;
	TRY(store_connect(location, &staged));
	const char *within = strstr(store_url(staged), "/" JOBS_DIR "/");
	SCOPED(str_drop) char *id = path_dir(within ? within + strlen("/" JOBS_DIR "/") : "");
	bool is_barred = str_ends_with(id, "/" JOB_BARRIER);
	if (is_barred)
		str_replace(&id, path_dir(id));
	if (job_began(id) == TIME_NONE || is_barred != str_ends_with(id, ENCRYPTED_SUFFIX) ||
	    !str_after(store_name(staged), STAGED_PREFIX))
		return error_hint(error_new(ERR_NOT_FOUND, "%s is not a job", store_url(staged)),
				  "'dsver begin DATASET' prints one, and 'dsver jobs' lists them");
	for (size_t levels = path_depth(within + 1); levels; levels--)
		store_climb(&staged);
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	TRY(dataset_at(staged, &dataset));
	*out = job_at(dataset, id);
	return NULL;
}

struct error *job_missing(const struct job *job)
{
	return error_new(ERR_NOT_FOUND, "no such job: %s", job->url);
}

struct error *job_admit(const struct job *job)
{
	struct dataset *dataset = job->dataset;
	TRY(job->is_encrypted ? keyring_unlock(dataset) : keyring_look(dataset));
	if (job->is_encrypted == dataset_is_encrypted(dataset))
		return NULL;
	if (job->is_encrypted)
		return job_missing(job);
	return error_hint(error_new(ERR_CONFLICT, "%s is encrypted, and the job %s is not",
				    dataset->url, job->url),
			  "'dsver abort' deletes the job and its files; then begin another");
}

static struct error *note_status(const char *name, const struct store_info *info, void *arg)
{
	(void)info;
	struct job_status *status = arg;
	status->exists |= str_equal(name, JOB_RECORD);
	status->sealed |= str_equal(name, JOB_SEAL);
	status->closed |= status->sealed || str_after(name, JOB_SEALING);
	status->chain_length += str_after(name, JOB_CHAIN) != NULL;
	enum layout_id layout;
	if (layout_parse(str_after(name, JOB_LAYOUT), &layout))
		status->layout = layout_name(layout);
	return NULL;
}

struct error *job_look(struct job *job, struct job_status *out)
{
	*out = (struct job_status){ 0 };
	return store_list(job->store, "", &(struct store_query){ 0 }, note_status, out);
}

static struct error *set_up(struct job *job, unsigned made_dirs)
{
	TRY(trial_require_create(job->dataset, "a job"));
	if (store_traits(job->store)->directories) {
		TRY(store_make_dir(job->store, JOB_TASKS, true));
		TRY(store_make_dir(job->store, JOB_FILES, true));
		if (job->is_encrypted)
			TRY(store_touch(job->store, JOB_BARRIER));
	}
	json_auto_t *header = record_header("job", NULL);
	record_set_number(header, "made_dirs", made_dirs);
	return record_write(job->store, JOB_RECORD, &(struct record){ header }, WRITE_REPLACE);
}

struct error *job_begin(struct dataset *dataset, struct job **out)
{
	unsigned made_dirs;
	TRY(discover_check_outside(dataset->store));
	TRY(dataset_check_vacant(dataset));
	TRY(tidy_count_missing(dataset->store, &made_dirs));
	/* In a flat Azure account, even a directory that holds versions counts as missing. */
	if (!made_dirs || !store_traits(dataset->store)->directories)
		TRY(renamed_check(dataset));
	char now[NAME_SIZE], token[TOKEN_SIZE];
	name_format(clock_now(), now);
	random_token(token);
	SCOPED(str_drop)
	char *id = str_format("%s-%s%s", now, token,
			      dataset_is_encrypted(dataset) ? ENCRYPTED_SUFFIX : "");
	SCOPED(job_drop) struct job *job = job_at(dataset, id);
	struct error *err = set_up(job, made_dirs);
	if (!err) {
		*out = TAKE(job);
		return NULL;
	}
	INTERRUPT_HOLD_OFF();
	if (err->kind != ERR_TRANSIENT)
		error_free(store_remove_tree(job->store, ""));
	tidy_dataset(dataset, made_dirs);
	return err;
}

struct error *job_note_layout(struct job *job, const char *layout)
{
	SCOPED(str_drop) char *key = str_format(JOB_LAYOUT "%s", layout);
	return store_put(job->store, key, "", 0, WRITE_REPLACE);
}

struct heartbeat *job_keep_alive(struct job *job)
{
	SCOPED(str_drop) char *key = job_key(job, JOB_PULSE);
	return heartbeat_start(job->dataset, key, clock_elapsed());
}

struct error *job_drop_staged(struct job *job)
{
	SCOPED(strlist_release) struct strlist dirs = { 0 };
	strlist_add(&dirs, JOB_FILES);
	strlist_add(&dirs, JOB_TASKS);
	strlist_add(&dirs, JOB_NOTICES);
	strlist_add(&dirs, job->is_encrypted ? JOB_BARRIER : job->staged);
	strlist_sort(&dirs);
	return store_remove_dirs(job->store, &dirs);
}

/*
 * The job's record goes first, and its chain last. A commit that gets a number of the chain a
 * second time therefore finds the record gone, and does not publish.
 */
struct error *job_delete(struct job *job)
{
	SCOPED(record_release) struct record record = { 0 };
	TRY(error_ignore(record_read(job->store, JOB_RECORD, RECORD_HEADER, &record), ERR_DAMAGED));
	TRY(store_remove(job->store, JOB_RECORD));
	TRY(job_drop_staged(job));
	TRY(store_remove_tree(job->store, ""));
	tidy_dataset(job->dataset, (unsigned)record_number(record.header, "made_dirs"));
	return NULL;
}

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

struct moves {
	struct job *job;
	const struct layout *layout;
	const struct filelist *files;
	const char *work, *token;
};

/*
 * A file that is no longer staged has been moved, by an earlier try or by another command. If the
 * file is still staged, then its object's directory is missing: a collector removes empty ones.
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
	SCOPED(str_drop) char *url = hint_operand(job->dataset->url);
	if (!record_is(binding.header, "binding"))
		return error_hint(error_new(ERR_DAMAGED,
					    "cannot finish version %s: its job %s is gone", name,
					    job->url),
				  "'dsver prune %s --version %s --force' gives it up", url, name);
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

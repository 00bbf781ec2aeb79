#include "core/job/attempt.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "base/pool.h"
#include "core/content/transfer.h"
#include "core/dataset/keyring.h"
#include "core/dataset/name.h"
#include "core/dataset/seal.h"
#include "core/job/padded.h"

#define MAX_TASK_BYTES 1024

/* A task's name is any text, so the key of its record is a hash of the name. */
static char *record_key(const struct job *job, const char *task)
{
	char hash[HASH_TEXT_SIZE];
	hash_format(keyring_disguise(job->dataset, hash_of(task, strlen(task))), hash);
	return path_join(JOB_TASKS, hash);
}

/* The name has the job's id, so that no other job's record can stand in for this one. */
static char *sealed_name(const struct job *job, const char *key)
{
	return str_format("%s.%s", job->id, path_base(key));
}

/* Gives the record as it is to be stored. `sealed` is room for that. */
static struct error *seal_if_encrypted(const struct job *job, const char *key,
				       const struct record **record, struct record *sealed)
{
	if (!job->is_encrypted)
		return NULL;
	SCOPED(str_drop) char *name = sealed_name(job, key);
	TRY(record_seal(job->dataset, name, *record, (const char *const[]){ NULL }, sealed));
	*record = sealed;
	return NULL;
}

static struct error *unseal_if_encrypted(const struct job *job, const char *key,
					 struct record *record)
{
	if (!job->is_encrypted || !record->header)
		return NULL;
	if (!record_is_sealed(record->header))
		return error_new(ERR_DAMAGED, "%s/%s is not encrypted, and its job is",
				 store_url(job->store), key);
	SCOPED(str_drop) char *name = sealed_name(job, key);
	return record_unseal(job->dataset, name, record);
}

static struct error *check_open(struct job *job, struct job_status *status)
{
	TRY(job_look(job, status));
	if (!status->exists)
		return job_missing(job);
	if (status->closed)
		return error_new(ERR_CONFLICT, "the job %s is closed: it takes no more tasks",
				 job->url);
	return NULL;
}

static struct error *task_is_open(struct job *job, const char *task, bool *out)
{
	if (!*task || strlen(task) > MAX_TASK_BYTES || !str_is_utf8(task))
		return error_new(ERR_USAGE, "a task's name is 1 to %d bytes of UTF-8",
				 MAX_TASK_BYTES);
	TRY(job_admit(job));
	SCOPED(str_drop) char *key = record_key(job, task);
	SCOPED(record_release) struct record record = { 0 };
	TRY(record_read(job->store, key, RECORD_HEADER, &record));
	*out = !record.header;
	/* confirm() checks the job too, but a notice could first make a missing job's folders. */
	const struct store_traits *traits = store_traits(job->store);
	if (*out && !traits->directories && !traits->implied_directories)
		return NULL;
	return check_open(job, &(struct job_status){ 0 });
}

/* Follows a write to the job, which may have been closed or deleted meanwhile. */
static struct error *confirm(struct job *job)
{
	struct job_status status = { .exists = true };
	struct error *err = check_open(job, &status);
	if (error_is(err, ERR_NOT_FOUND) && !status.chain_length)
		error_free(job_delete(job));
	return err;
}

/*
 * An attempt writes its notice and then looks for a seal; a commit seals and then looks for
 * notices. So the commit knows of the task, or the attempt stops before it has done anything.
 */
struct error *task_begin(struct job *job, const char *task, bool *out)
{
	TRY(task_is_open(job, task, out));
	if (!*out)
		return NULL;
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *record = record_key(job, task);
	SCOPED(str_drop) char *key = str_format(JOB_NOTICES "/%s.%s", path_base(record), token);
	json_auto_t *header = record_header("attempt", token);
	record_set(header, "task", task);
	const struct record *notice = &(struct record){ header };
	SCOPED(record_release) struct record sealed = { 0 };
	TRY(seal_if_encrypted(job, key, &notice, &sealed));
	TRY(record_write(job->store, key, notice, WRITE_REPLACE));
	struct error *err = confirm(job);
	if (error_is(err, ERR_CONFLICT) || error_is(err, ERR_NOT_FOUND))
		error_free(store_remove(job->store, key));
	return err;
}

struct attempt {
	struct job *job;
	char token[TOKEN_SIZE];
	struct strlist keys; /* of the files that the attempt has staged, or begun to */
	struct placings placings;
	pthread_mutex_t lock;
};

static void attempt_release(struct attempt *attempt)
{
	placings_release(&attempt->placings);
	strlist_release(&attempt->keys);
}

static struct error *stage_file(struct content *content, const struct file *file, void *arg)
{
	struct attempt *attempt = arg;
	pthread_mutex_lock(&attempt->lock);
	char *key = str_format(JOB_FILES "/%s.%zu", attempt->token, attempt->keys.count);
	strlist_take(&attempt->keys, key);
	pthread_mutex_unlock(&attempt->lock);
	struct stamp stamp = { 0 };
	struct job *job = attempt->job;
	TRY(job->is_encrypted
		    ? padded_send(job, key, content, file)
		    : transfer_send(&(struct transfer){ job->store }, key, content, file, &stamp));
	placings_set(&attempt->placings, file, stamp.text, (struct address){ key, ADDRESS_STAGED });
	return NULL;
}

static struct error *stage(struct attempt *attempt, struct content *content)
{
	struct store *store = attempt->job->store;
	attempt->placings = placings_for(content);
	if (!attempt->job->is_encrypted)
		content->taken = (struct place){ store, "" };
	content_announce(content, "staging");
	TRY(content_each(content, NULL, store_traits(store)->width, stage_file, attempt));
	TRY(store_flush(store, attempt->keys.items, attempt->keys.count));
	return interrupt_check();
}

static struct error *discard(struct attempt *attempt, struct error *err)
{
	INTERRUPT_HOLD_OFF();
	/* Files that cannot be removed now are removed with the job. */
	if (!error_is(err, ERR_TRANSIENT))
		error_free(store_remove_files(attempt->job->store, &attempt->keys));
	return err;
}

struct error *task_attempt(struct job *job, const char *task, struct content *content, bool *won)
{
	SCOPED(attempt_release) struct attempt attempt = { job, .lock = PTHREAD_MUTEX_INITIALIZER };
	TRY(job_admit(job));
	random_token(attempt.token);
	struct error *err = stage(&attempt, content);
	if (err)
		return discard(&attempt, err);

	SCOPED(str_drop) char *record = record_key(job, task);
	SCOPED(str_drop) char *key = job_key(job, record);
	json_auto_t *header = record_header("task", attempt.token), *standing = NULL;
	record_set(header, "task", task);
	const struct record *done =
		&(struct record){ header, *content->files, .placings = attempt.placings.items };
	SCOPED(record_release) struct record sealed = { 0 };
	TRY(seal_if_encrypted(job, key, &done, &sealed));
	bool was_slow;
	TRY(record_create_timed(job->dataset, key, done, &standing, &was_slow));
	*won = standing == done->header;
	if (*won && was_slow)
		return error_hint(error_new(ERR_TRANSIENT,
					    "the record of task %s took longer than the lease, and "
					    "another attempt may remove it",
					    task),
				  "run the task again");
	/* A commit that has sealed the job may have seen our record, so a winner's files stay. */
	return *won ? confirm(job) : discard(&attempt, NULL);
}

struct record_reader {
	struct job *job;
	const struct tasks *batch;
};

/* Gives the batch a record for each of its keys. */
static struct error *read_each(struct job *job, struct tasks *batch,
			       struct error *(*read)(size_t, void *))
{
	batch->count = batch->keys.count;
	batch->items = memory_zeroed(batch->count, sizeof(*batch->items));
	return pool_for(batch->count, store_traits(job->store)->width, read,
			&(struct record_reader){ job, batch });
}

static bool describes_task(const struct record *record)
{
	EACH_FILE (file, &record->files)
		if (!*file->path || (!file->is_dir && !file->at.text))
			return false;
	return record_is(record->header, "task") && record_text(record->header, "task");
}

static struct error *read_task(size_t index, void *arg)
{
	const struct record_reader *reader = arg;
	struct record *record = &reader->batch->items[index];
	const char *key = reader->batch->keys.items[index];
	TRY(record_read(reader->job->store, key, RECORD_WHOLE, record));
	if (reader->batch->only_counts && record_is_sealed(record->header))
		return NULL;
	TRY(unseal_if_encrypted(reader->job, key, record));
	if (record->header && !describes_task(record))
		return error_new(ERR_DAMAGED, "%s/%s is not a task's record",
				 store_url(reader->job->store), key);
	return NULL;
}

/* Gives one notice's key for each task whose record is not among the sorted keys in `done`. */
static struct error *find_unfinished(struct job *job, const struct strlist *done,
				     struct strlist *out)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	SCOPED(str_drop) char *previous = NULL;
	TRY(store_list_names(job->store, JOB_NOTICES, &names));
	strlist_release(out);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		char *key = str_format(JOB_TASKS "/%.*s", (int)strcspn(name, "."), name);
		if (*name != '.' && !str_equal(key, previous) && strlist_find(done, key) < 0)
			strlist_take(out, path_join(JOB_NOTICES, name));
		str_replace(&previous, key);
	}
	return NULL;
}

/* A notice that cannot be understood still counts, under its key. */
static struct error *read_notice(size_t index, void *arg)
{
	const struct record_reader *reader = arg;
	const char *key = reader->batch->keys.items[index];
	struct record *record = &reader->batch->items[index];
	bool torn;
	struct error *err = record_read_torn(reader->job->store, key, RECORD_HEADER, record, &torn);
	if (!err && !torn)
		err = unseal_if_encrypted(reader->job, key, record);
	if (error_catch(&err, ERR_DAMAGED) || torn ||
	    (record->header && !record_text(record->header, "task"))) {
		record_release(record);
		record->header = record_header("attempt", NULL);
		record_set(record->header, "task", key);
	}
	return err;
}

struct error *tasks_name_unfinished(struct job *job, const struct tasks *tasks, struct strlist *out)
{
	SCOPED(tasks_release) struct tasks batch = { 0 };
	TRY(find_unfinished(job, &tasks->keys, &batch.keys));
	TRY(read_each(job, &batch, read_notice));
	/* An attempt that has found the job closed takes its notice back. */
	for (size_t i = 0; i < batch.keys.count; i++)
		if (batch.items[i].header)
			strlist_add(out, record_text(batch.items[i].header, "task"));
	strlist_sort(out);
	return NULL;
}

struct error *tasks_read(struct job *job, struct tasks *tasks)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	SCOPED(tasks_release) struct tasks batch = { .only_counts = tasks->only_counts };
	TRY(store_list_names(job->store, JOB_TASKS, &names));
	for (size_t i = 0; i < names.count; i++) {
		SCOPED(str_drop) char *key = path_join(JOB_TASKS, names.items[i]);
		if (*names.items[i] != '.' && strlist_find(&tasks->keys, key) < 0)
			strlist_take(&batch.keys, TAKE(key));
	}
	TRY(read_each(job, &batch, read_task));
	for (size_t i = 0; i < batch.keys.count; i++) {
		if (!batch.items[i].header)
			continue;
		ARRAY_PUSH(tasks, batch.items[i]);
		batch.items[i] = (struct record){ 0 };
		strlist_add(&tasks->keys, batch.keys.items[i]);
	}
	strlist_sort(&tasks->keys);
	return NULL;
}

void tasks_release(struct tasks *tasks)
{
	for (size_t i = 0; i < tasks->count; i++)
		record_release(&tasks->items[i]);
	free(tasks->items);
	strlist_release(&tasks->keys);
	*tasks = (struct tasks){ 0 };
}

void job_list_release(struct job_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		job_free(list->items[i].job);
	free(list->items);
	*list = (struct job_list){ 0 };
}

/* Reads no record, unless the store can leave a record half written. */
static struct error *tasks_count(struct job *job, size_t *done, size_t *unfinished)
{
	SCOPED(strlist_release) struct strlist names = { 0 }, notices = { 0 };
	SCOPED(tasks_release) struct tasks tasks = { .only_counts = true };
	/* A half-written record does not finish its task, and only a read shows such a record. */
	if (store_traits(job->store)->torn_records)
		TRY(error_ignore(tasks_read(job, &tasks), ERR_DAMAGED));
	else
		TRY(store_list_names(job->store, JOB_TASKS, &names));
	for (size_t i = 0; i < names.count; i++)
		if (*names.items[i] != '.')
			strlist_take(&tasks.keys, path_join(JOB_TASKS, names.items[i]));
	TRY(find_unfinished(job, &tasks.keys, &notices));
	*done = tasks.keys.count;
	*unfinished = notices.count;
	return NULL;
}

static struct error *summarize(size_t index, void *list)
{
	struct job_summary *summary = &((struct job_list *)list)->items[index];
	struct job_status status;
	json_auto_t *end = NULL;
	TRY(job_look(summary->job, &status));
	TRY(chain_read_end(summary->job, &status, &end));
	summary->open = status.exists && !end;
	summary->sealed = status.closed;
	return summary->open ? tasks_count(summary->job, &summary->tasks, &summary->unfinished)
			     : NULL;
}

struct error *job_list_open(struct dataset *dataset, struct job_list *out)
{
	SCOPED(strlist_release) struct strlist ids = { 0 };
	TRY(store_list_names(dataset->store, JOBS_DIR, &ids));
	for (size_t i = 0; i < ids.count; i++)
		if (job_began(ids.items[i]) != TIME_NONE)
			ARRAY_PUSH(out, (struct job_summary){ job_at(dataset, ids.items[i]) });
	TRY(pool_for(out->count, store_traits(dataset->store)->width, summarize, out));
	size_t kept = 0;
	for (size_t i = 0; i < out->count; i++) {
		if (out->items[i].open)
			out->items[kept++] = out->items[i];
		else
			job_free(out->items[i].job);
	}
	out->count = kept;
	return NULL;
}

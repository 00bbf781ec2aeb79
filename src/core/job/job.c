#include "core/job/job.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "core/dataset/discover.h"
#include "core/dataset/name.h"
#include "core/dataset/recognize.h"
#include "core/dataset/tidy.h"
#include "core/dataset/trial.h"
#include "core/version/renamed.h"

#define STAGED_PREFIX "staged-"
#define JOB_PULSE "_alive"

int64_t job_began(const char *id)
{
	SCOPED(str_drop) char *name = name_leading(id);
	const char *token = name ? str_after(id + strlen(name), "-") : NULL;
	bool well_formed = token && strlen(token) == TOKEN_SIZE - 1 && !strchr(token, '/');
	return well_formed ? name_time(name) : TIME_NONE;
}

struct job *job_at(const struct dataset *dataset, const char *id)
{
	SCOPED(str_drop) char *key = path_join(JOBS_DIR, id);
	struct job *job = NEW(struct job);
	job->dataset = dataset_clone(dataset);
	job->id = str_copy(id);
	job->store = store_child(dataset->store, key);
	job->staged = str_format(STAGED_PREFIX "%s", dataset->name);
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
	if (job_began(id) == TIME_NONE || !str_after(store_name(staged), STAGED_PREFIX))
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

static struct error *note_status(const char *name, const struct store_info *info, void *arg)
{
	(void)info;
	struct job_status *status = arg;
	status->exists |= str_equal(name, JOB_RECORD);
	status->sealed |= str_equal(name, JOB_SEAL);
	status->closed |= status->sealed || str_after(name, JOB_SEALING);
	status->chain_length += str_after(name, JOB_CHAIN) != NULL;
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
	SCOPED(str_drop) char *id = str_format("%s-%s", now, token);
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
	strlist_add(&dirs, job->staged);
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

#include "core/job/staged.h"

#include "base/path.h"
#include "core/dataset/keyring.h"
#include "core/dataset/scan.h"
#include "core/job/padded.h"

#define WAIT_FOR_WRITERS (10 * SECOND)

void staged_release(struct staged *staged)
{
	content_drop(&staged->content);
	filelist_release(&staged->files);
	tasks_release(&staged->tasks);
	filelist_release(&staged->tracked);
	strlist_release(&staged->ignored);
}

struct filter {
	struct staged *staged;
	struct ignore rules;
};

static void filter_release(struct filter *filter)
{
	ignore_release(&filter->rules);
}

static bool leaves_out(void *arg, const struct file *file)
{
	struct filter *filter = arg;
	if (!ignore_leaves_out(&filter->rules, file->path, file->is_dir) ||
	    filelist_reaches(&filter->staged->tracked, file->path))
		return false;
	strlist_add(&filter->staged->ignored, file->path);
	return true;
}

/* The files by which an engine shows that it has not finished must be seen, even if ignored. */
static bool see(void *filter, const char *name, const struct store_info *info, struct file *file)
{
	(void)name;
	(void)info;
	return file_side_kind(file) != SIDE_NONE || !leaves_out(filter, file);
}

static struct error *scan_once(struct job *job, struct filter *filter, struct filelist *files,
			       bool *tree)
{
	SCOPED(store_drop) struct store *folder = store_child(job->store, job->staged);
	struct store_info top = { .kind = STORE_DIR };
	/* Where directories are not real, there may be files below a key that is not found. */
	struct error *err = store_stat(job->store, job->staged, &top);
	if (error_catch(&err, ERR_NOT_FOUND))
		top = (struct store_info){ .kind = STORE_DIR };
	TRY(err);
	*tree = top.kind == STORE_DIR;
	filelist_release(files);
	filter_release(filter);
	return scan_reviewed(files, folder, &top, "",
			     (struct scan_review){ see, filter, .ignore = &filter->rules });
}

static const struct file *find_open(struct job *job, const struct filelist *files)
{
	EACH_FILE (file, files) {
		SCOPED(str_drop) char *key = path_join(job->staged, file->path);
		if (!file->is_dir && store_is_being_written(job->store, key))
			return file;
	}
	return NULL;
}

static struct error *not_finished(const char *path)
{
	return error_hint(error_new(ERR_CONFLICT, "the engine has not finished with %s",
				    *path ? path : "its file"),
			  "commit when it has; if it has died, 'dsver abort' drops the job");
}

/* Waits a while for open files, since a shell does not wait for a tee or a >(gzip). */
static struct error *scan_engine(struct job *job, struct filter *filter, struct filelist *files,
				 bool *tree)
{
	int64_t deadline = clock_elapsed() + WAIT_FOR_WRITERS;
	TRY(scan_once(job, filter, files, tree));
	for (const struct file *open; (open = find_open(job, files));) {
		SCOPED(str_drop) char *key = path_join(job->staged, open->path);
		while (store_is_being_written(job->store, key))
			TRY(clock_elapsed() < deadline ? clock_sleep(SECOND / 20)
						       : not_finished(open->path));
		TRY(clock_elapsed() < deadline ? scan_once(job, filter, files, tree)
					       : not_finished(open->path));
	}
	const char *unfinished = scan_drop_scratch(files, false);
	return unfinished ? not_finished(unfinished) : NULL;
}

static struct error *refuse_engine(struct job *job)
{
	struct error *err = store_find(job->store, job->staged, &(struct store_info){ 0 });
	if (err)
		return error_ignore(err, ERR_NOT_FOUND);
	return error_hint(error_new(ERR_CONFLICT, "the job is encrypted, and another program has "
						  "written to it in the clear"),
			  "'dsver abort' deletes those files with the job; to keep the tasks, "
			  "delete only %s with the store's own tools, and commit again",
			  job->url);
}

/* Every task may bring its own _SUCCESS. */
static void drop_repeated_receipts(struct filelist *files)
{
	filelist_sort(files);
	size_t kept = 0;
	EACH_FILE (file, files)
		if (!kept || !str_equal(file->path, files->items[kept - 1].path) ||
		    file_side_kind(file) != SIDE_RECEIPT)
			files->items[kept++] = *file;
	files->count = kept;
}

/* Names the next task from `*from` on that has written `path`. */
static char *author_of(const struct tasks *tasks, const char *path, size_t *from)
{
	while (*from < tasks->count) {
		const struct record *task = &tasks->items[(*from)++];
		if (filelist_find(&task->files, path))
			return str_format("task %s", record_text(task->header, "task"));
	}
	return str_copy("the engine");
}

static struct error *check_clashes(struct staged *staged)
{
	const char *clash[2];
	SCOPED(error_drop) struct error *err = filelist_normalize(&staged->files, clash);
	if (!err)
		return NULL;
	size_t from = 0, start = 0;
	bool same_path = str_equal(clash[0], clash[1]);
	SCOPED(str_drop) char *first = author_of(&staged->tasks, clash[0], &from);
	SCOPED(str_drop)
	char *second = author_of(&staged->tasks, clash[1], same_path ? &from : &start);
	if (same_path)
		return error_hint(
			error_new(ERR_CONFLICT, "%s and %s both wrote %s", first, second, clash[0]),
			"a task that is done stays as it is: begin a new job, and give each task a "
			"path of its own with --to");
	return error_new(ERR_CONFLICT, "%s wrote the file %s, and %s wrote %s below it", first,
			 clash[0], second, clash[1]);
}

struct error *staged_gather(struct job *job, struct staged *staged)
{
	struct filelist *files = &staged->files;
	SCOPED(filter_release) struct filter filter = { staged };
	bool tree = true;
	content_drop(&staged->content);
	staged->content = NULL;
	filelist_release(files);
	strlist_release(&staged->ignored);
	TRY(tasks_read(job, &staged->tasks));
	TRY(job->is_encrypted ? refuse_engine(job) : scan_engine(job, &filter, files, &tree));
	for (size_t i = 0; staged->engine_lives && i < files->count; i++)
		files->items[i].hardlinked = true;
	for (size_t i = 0; i < staged->tasks.count; i++) {
		const struct filelist *own = &staged->tasks.items[i].files;
		if (files->count + own->count > MAX_FILES)
			return filelist_too_long();
		filelist_pick(own, NULL, files);
	}
	if (!tree && files->count > 1)
		return error_new(ERR_CONFLICT, "the engine wrote one file for the whole payload, "
					       "which leaves no room for the files of the tasks");
	drop_repeated_receipts(files);
	SCOPED(store_drop)
	struct store *store = job->is_encrypted ? keyring_seal(job->dataset, job->store)
						: store_child(job->store, "");
	TRY(scan_read_ignore_files(files, store, job->staged, &filter.rules));
	scan_drop_left_out(files, leaves_out, &filter);
	strlist_sort(&staged->ignored);
	TRY(check_clashes(staged));
	staged->content = job->is_encrypted ? padded_content(job, files)
					    : content_of_place((struct place){ store, job->staged },
							       files, tree);
	staged->content->custody = CUSTODY_STAGED;
	return NULL;
}

struct error *staged_check_present(struct job *job, const struct staged *staged)
{
	SCOPED(strlist_release) struct strlist present = { 0 };
	TRY(store_list_names(job->store, JOB_FILES, &present));
	EACH_FILE (file, &staged->files)
		if (file->at.text && strlist_find(&present, path_base(file->at.text)) < 0)
			return error_new(ERR_DAMAGED, "the staged file for %s is missing",
					 file->path);
	return NULL;
}

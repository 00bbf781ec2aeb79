#include "core/write/tabling.h"

#include "core/job/job.h"

void tabling_release(struct tabling *tabling)
{
	delta_update_release(&tabling->update);
}

static struct error *refuse(struct tabling *tabling, struct error *err)
{
	const struct delta_log *log = &tabling->update.log;
	if (!error_is(err, ERR_UNSUPPORTED))
		return err;
	tabling->has_refused = true;
	err = error_wrap(err, "no version of %s was made, since Delta Lake cannot describe it",
			 log->dataset->url);
	return log->kind == LOG_OURS ? error_add_hint(err, "--no-delta-lake removes the log") : err;
}

/* Comparing a remote file may take a request, so one of the same size counts as old. */
static bool may_be_new(const struct lineup *lineup, const struct file *file)
{
	const struct file *old = filelist_find(&lineup->parent.files, file->path);
	if (lineup->options->rewrite || !file_same_size(old, file))
		return true;
	/* A job's files may not be among the objects before the commit point. */
	if (job_moves_files(lineup->dataset->store))
		return true;
	return !lineup->content->slow_to_open && !file_same_bytes(old, file);
}

/* Do the new files agree with each other and, in an append, with the table? */
static struct error *check_together(struct tabling *tabling, const struct lineup *lineup,
				    const struct delta_files *files, const struct filelist *names)
{
	const struct delta_commit *head = &tabling->update.log.head;
	SCOPED(delta_schema_drop) struct delta_schema *schema = NULL;
	if (lineup->options->merge == MERGE_APPEND && head->digest.count &&
	    delta_commit_names(head, &lineup->parent))
		TRY(delta_schema_parse(head->metadata, &schema));
	else
		schema = delta_schema_new();
	TRY(footers_teach(&tabling->update.footers, files, names, schema));
	json_auto_t *metadata = json_object();
	return files->count ? delta_schema_describe(schema, metadata, &(bool){ false }) : NULL;
}

static bool shows_footers(const struct content *content)
{
	return content->listed && content->rereadable && content->ops->read_at;
}

static struct error *check_source(struct tabling *tabling, const struct lineup *lineup)
{
	struct footers *footers = &tabling->update.footers;
	struct content *content = lineup->content;
	if (!content || !shows_footers(content))
		return NULL;
	TRY(delta_check_no_index(content->files));
	SUBSET(fresh, content->files);
	EACH_FILE (file, content->files)
		subset_set(&fresh, file, file_is_table_data(file) && may_be_new(lineup, file));
	TRY(footers_read_source(footers, content, &fresh));
	SCOPED(delta_files_release) struct delta_files sorted = { 0 };
	EACH_FILE (file, content->files)
		if (subset_has(&fresh, file))
			delta_files_put(&sorted, *delta_files_find(&footers->by_path, file->path));
	return check_together(tabling, lineup, &sorted, NULL);
}

struct error *tabling_preview(struct tabling *tabling, const struct lineup *lineup,
			      const struct layout *layout, const char *name)
{
	TRY(delta_update_is_due(&tabling->update, &tabling->is_due));
	/* The log follows the latest version, so an earlier name does not change the log. */
	if (name && lineup_has_parent(lineup) && strcmp(name, lineup->parent.name) < 0)
		tabling->is_due = false;
	if (!tabling->is_due)
		return NULL;
	TRY(refuse(tabling, delta_check_layout(layout)));
	return refuse(tabling, check_source(tabling, lineup));
}

struct error *tabling_check_stream(struct tabling *tabling, const struct lineup *lineup,
				   const struct placing *placings)
{
	struct footers *footers = &tabling->update.footers;
	const struct filelist *files = lineup->content->files;
	SCOPED(filelist_release) struct filelist stored = { 0 };
	SCOPED(delta_files_release) struct delta_files sorted = { 0 };
	if (!tabling->is_due || shows_footers(lineup->content))
		return NULL;
	EACH_FILE (file, files) {
		const struct file *old = filelist_find(&lineup->parent.files, file->path);
		struct file placed = filelist_placed(files, placings, file);
		if (file_is_table_data(file) && placed.at.text &&
		    !(old && str_equal(old->at.text, placed.at.text)))
			ARRAY_PUSH(&stored, placed);
	}
	TRY(refuse(tabling, footers_read_objects(footers, &stored)));
	EACH_FILE (file, &stored)
		delta_files_put(&sorted, *delta_files_find(&footers->by_object, file->at.text));
	return refuse(tabling, check_together(tabling, lineup, &sorted, &stored));
}

struct error *tabling_prepare(struct tabling *tabling, const struct lineup *lineup,
			      const struct layout *layout, const struct record *manifest)
{
	struct delta_update *update = &tabling->update;
	struct delta_list list = { layout, &manifest->files, manifest->placings, &manifest->pages };
	if (!tabling->is_due)
		return NULL;
	EACH_FILE (file, list.files)
		footers_note_object(&update->footers, file->path,
				    filelist_placed(list.files, list.placings, file).at.text);
	struct error *err = delta_change_make(&update->log, &update->footers, &lineup->parent, list,
					      &update->prepared);
	/* The log may have moved on, or be of no use. The version can be judged without it. */
	if (error_catch(&err, ERR_STOP) || error_catch(&err, ERR_NOT_FOUND) ||
	    error_catch(&err, ERR_CHANGED)) {
		SCOPED(delta_change_release) struct delta_change alone = { 0 };
		delta_change_release(&update->prepared);
		err = delta_change_make(&(struct delta_log){ lineup->dataset }, &update->footers,
					NULL, list, &alone);
	}
	return refuse(tabling, err);
}

struct error *tabling_conclude(struct tabling *tabling, const struct lineup *lineup,
			       const struct publish_result *result, const struct record *manifest)
{
	struct delta_update *update = &tabling->update;
	struct version own = result->version;
	SCOPED(filelist_release) struct filelist placed = { 0 };
	if (tabling->is_due && !result->unchanged) {
		EACH_FILE (file, &manifest->files)
			ARRAY_PUSH(&placed,
				   filelist_placed(&manifest->files, manifest->placings, file));
		own.files = placed;
		update->own = &own;
		update->parent = &lineup->parent;
	}
	struct error *err = delta_update_run(update);
	update->own = NULL;
	return error_wrap(err, "version %s is there", result->version.name);
}

/* A writer that began before the log did will not update it, so wait for each and then do that. */
struct error *tabling_await_others(struct dataset *dataset, int64_t wait)
{
	TRY(error_wrap(settle_await_all(dataset, settle_deadline(wait)),
		       "the Delta Lake log of %s is started, but may fall behind", dataset->url));
	return delta_update(dataset, DELTA_START);
}

struct error *tabling_catch_up(struct dataset *dataset, const struct publish_options *options)
{
	SCOPED(delta_update_release)
	struct delta_update update = delta_update_for(dataset, options->delta_lake);
	if (options->dry_run)
		return NULL;
	TRY(delta_update_run(&update));
	return update.has_started ? tabling_await_others(dataset, options->wait) : NULL;
}

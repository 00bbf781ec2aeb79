#include "core/local/status.h"

#include "base/report.h"
#include "core/content/digest.h"
#include "core/local/folder.h"

static struct error *try_place(struct status *status, const struct destination *place, bool tree)
{
	SCOPED(target_release) struct target target = { 0 };
	if (status->folder)
		return NULL;
	TRY(destination_find(place, tree, &target));
	if (target.exists)
		baseline_read((struct baseline_name){ target.path, status->place.dataset_id },
			      &status->baseline);
	if (status->baseline.version)
		status->folder = TAKE(target.path);
	else
		baseline_release(&status->baseline);
	return NULL;
}

struct error *status_find(struct status *status)
{
	const struct destination *place = &status->place;
	TRY(try_place(status, place, true));
	if (destination_is_pin(place))
		return NULL;
	return place->path ? try_place(status, place, false)
			   : try_place(status, &(struct destination){ "." }, true);
}

/* Of the directories, only the empty ones are listed in a version, so only those are compared. */
static void hide_dirs(struct filelist *local, const struct filelist *version)
{
	for (struct file *dir = local->items; dir < local->items + local->count; dir++) {
		if (!dir->is_dir)
			continue;
		const struct file *listed = filelist_find(version, dir->path);
		if (listed && listed->is_dir)
			dir->excluded = listed->excluded;
		else
			dir->excluded |= filelist_below(local, dir->path).count ||
					 filelist_below(version, dir->path).count;
	}
}

/* What was not loaded is not missed, and what an earlier load has left is not new. */
static void hide_unselected(const struct status *status, struct filelist *local,
			    struct filelist *version)
{
	const struct baseline *baseline = &status->baseline;
	if (!selection_is_given(&baseline->selection) || !baseline->tree ||
	    destination_is_pin(&status->place))
		return;
	SCOPED(sieve_release) struct sieve sieve;
	sieve_start(&sieve, &baseline->selection);
	for (struct file *file = version->items; file < version->items + version->count; file++)
		file->excluded |= !sieve_passes(&sieve, file->path, file->is_dir);
	for (struct file *file = local->items; file < local->items + local->count; file++)
		file->excluded |= !sieve_passes(&sieve, file->path, file->is_dir) &&
				  (filelist_find(version, file->path) ||
				   filelist_find(&baseline->others, file->path));
}

/* A pin that has not been pulled yet is a difference, and no mistake. */
static struct error *compare_with_nothing(const struct status *status, const char *path,
					  const struct filelist *version)
{
	if (!destination_is_pin(&status->place))
		return error_hint(
			error_new(ERR_FAILED, "there is no %s", path),
			"the dataset comes first, and then the directory to compare with it");
	for (size_t i = 0; i < version->count; i++)
		status->visit(CHANGE_REMOVED, &version->items[i], status->arg);
	return NULL;
}

struct ignoring {
	struct ignore excludes;
	const struct filelist *version;
};

static void ignoring_release(struct ignoring *ignoring)
{
	ignore_release(&ignoring->excludes);
}

/* As in git, an ignore file hides nothing that the version has. */
static bool leaves_out(void *arg, const char *path, bool ignored)
{
	struct ignoring *ignoring = arg;
	const struct file *file = ignored ? filelist_find(ignoring->version, path) : NULL;
	if (!ignored || file)
		return file && file->excluded;
	return !filelist_below(ignoring->version, path).count ||
	       ignore_leaves_out(&ignoring->excludes, path, true);
}

static struct error *compare(const struct status *status, struct store *store,
			     struct content *content)
{
	SCOPED(ignore_release) struct ignore ignore = { 0 };
	SCOPED(folder_release) struct folder folder = { 0 };
	struct filelist *version = content->files;
	struct store_info top;
	struct error *err = store_stat(store, "", &top);
	if (error_catch(&err, ERR_NOT_FOUND))
		return compare_with_nothing(status, store_url(store), version);
	TRY(err);
	if (top.kind == STORE_DIR)
		TRY(ignore_read(&ignore, store));
	atomic_bool *matched = unmatched_excludes(status->unmatched);
	ignore_add_excludes_in(&ignore, status->excludes, store, matched);
	SCOPED(ignoring_release) struct ignoring ignoring = { .version = version };
	ignore_add_excludes_in(&ignoring.excludes, status->excludes, store, matched);
	for (struct file *file = version->items; file < version->items + version->count; file++)
		file->excluded = ignore_leaves_out(&ignoring.excludes, file->path, file->is_dir);
	TRY(folder_scan(store, &top,
			&(struct folder_request){ .ignore = &ignore,
						  leaves_out,
						  &ignoring,
						  status->reads_all,
						  .takes_anything = true },
			&folder));
	hide_unselected(status, folder.content->files, version);
	hide_dirs(folder.content->files, version);
	TRY(diff(content, folder.content, status->visit, status->arg));
	folder_remember(&folder);
	unmatched_end_pass(status->unmatched);
	if (status->baseline.unfinished)
		report_warning("an update of %s was cut short; running it again finishes it",
			       store_url(store));
	return NULL;
}

struct error *status_against_baseline(struct status *status)
{
	SCOPED(store_drop) struct store *store = NULL;
	TRY(store_connect(status->folder, &store));
	/* Each file that was loaded has its hash, so this is never read. */
	SCOPED(content_drop)
	struct content *content = content_of_place((struct place){ store, "" },
						   &status->baseline.files, status->baseline.tree);
	return compare(status, store, content);
}

struct error *status_against(struct status *status, struct content *content, const char *version)
{
	SCOPED(target_release) struct target target = { 0 };
	TRY(destination_find(status->folder ? &(struct destination){ NULL, status->folder }
					    : &status->place,
			     content->tree, &target));
	baseline_lend_hashes(&status->baseline, version, content->files);
	if (destination_is_pin(&status->place)) {
		TRY(content_hash_all(content));
		TRY(digest_check(content->files, status->place.digest, content->label));
	}
	return compare(status, target.store, content);
}

static void note_change(enum change change, const struct file *file, void *differs)
{
	(void)change, (void)file;
	*(bool *)differs = true;
}

bool status_is_same(const struct destination *place, struct content *content)
{
	bool differs = false;
	SCOPED(status_release)
	struct status status = { *place, &place->selection.exclude, .visit = note_change,
				 &differs };
	SCOPED(error_drop) struct error *err = try_place(&status, place, content->tree);
	if (!err)
		err = status_against(&status, content, place->version);
	return !err && !differs;
}

void status_release(struct status *status)
{
	free(status->folder);
	baseline_release(&status->baseline);
}

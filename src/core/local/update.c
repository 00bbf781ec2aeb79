#include "core/local/update.h"

#include <errno.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/lock.h"
#include "base/path.h"
#include "base/report.h"
#include "core/local/baseline.h"
#include "core/local/changes.h"
#include "core/local/load.h"
#include "core/local/update_apply.h"
#include "core/read/open.h"
#include "core/version/privacy.h"

struct updater {
	struct update_source from;
	struct destination to;
	struct target target;
	int lock;
	bool made_dir;
	struct baseline baseline;
	struct content *content, *own_content;
	struct scope part;   /* what this one update is limited to */
	struct reply passed; /* if `part` goes back in time: the baseline version's files in it */
	struct changes changes;
	struct filelist base, others, wanted; /* the lists that `sides` points to */
	bool guesses; /* the baseline does not say which files dsver has put in the folder */
	struct update_sides sides;
	struct update_plan plan;
	struct stage stage;
};

static void updater_release(struct updater *updater)
{
	if (updater->made_dir)
		rmdir(updater->target.path);
	fd_drop(&updater->lock);
	update_plan_release(&updater->plan);
	filelist_release(&updater->base);
	filelist_release(&updater->others);
	filelist_release(&updater->wanted);
	changes_release(&updater->changes);
	scope_release(&updater->part);
	reply_release(&updater->passed);
	content_drop(&updater->own_content);
	baseline_release(&updater->baseline);
	target_release(&updater->target);
}

static struct baseline_name baseline_name(const struct updater *updater)
{
	return (struct baseline_name){ updater->target.path, updater->to.dataset_id,
				       updater->to.location };
}

/* Repeats if the lock's last holder has removed the directory, as a failed first update does. */
static struct error *lock_dir(struct updater *updater)
{
	const struct target *target = &updater->target;
	for (struct stat locked, now;;) {
		updater->made_dir = access(target->path, F_OK) != 0;
		TRY(store_make_dir(target->store, "", false));
		fd_drop(&updater->lock);
		TRY(lock_directory(target->path, &updater->lock));
		if (fstat(updater->lock, &locked) != 0 ||
		    (stat(target->path, &now) == 0 && now.st_ino == locked.st_ino))
			return NULL;
	}
}

/* A lock file may be a stranger's, and git would obey whatever a pull put in a .git. */
static struct error *check_paths(const struct updater *updater)
{
	EACH_FILE (file, updater->content->files)
		if (path_below(file->path, UPDATE_DIR) || path_below(file->path, UNFINISHED_FILE) ||
		    (destination_is_pin(&updater->to) && path_enters_git(file->path)))
			return error_hint(error_new(ERR_CONFLICT,
						    "cannot update %s: the version has %s, which "
						    "is no place for data",
						    updater->target.path, file->path),
					  "'dsver load' fetches it into a new directory");
	return NULL;
}

/* An UNFINISHED_FILE that our cache does not explain is a salvage's, or another account's. */
static struct error *read_baseline(struct updater *updater)
{
	struct baseline *baseline = &updater->baseline;
	struct informant informant = updater->to.informant;
	/* A pin has a scope of its own, and takes over what another dataset has left. */
	if (destination_is_pin(&updater->to))
		baseline_read(baseline_name(updater), baseline);
	else
		TRY(baseline_find(baseline_name(updater), informant, baseline));
	baseline->borrowed = false;
	if (!baseline->unfinished && path_exists(updater->target.path, UNFINISHED_FILE)) {
		baseline->unfinished = true;
		baseline->listed = false;
		baseline->files.count = baseline->pages.count = 0;
	}
	return baseline->unfinished ? NULL : baseline_complete(baseline, informant);
}

/* Returns whether the tracked files outside the scope stay tracked. */
static bool choose_scope(struct updater *updater)
{
	struct baseline *baseline = &updater->baseline;
	const struct selection *given = &updater->to.selection;
	SCOPED(scope_release) struct scope asked = { 0 };
	scope_set(&asked, given);
	if (destination_is_pin(&updater->to) && scope_equal(&asked, &baseline->scope))
		return true;
	if (destination_is_pin(&updater->to) ||
	    (selection_is_given(given) && !(baseline->version && baseline->tree))) {
		scope_set(&baseline->scope, given);
		return false;
	}
	if (selection_is_given(given)) {
		scope_widen(&baseline->scope, given);
		scope_set(&updater->part, given);
	}
	return true;
}

static void pick_within(const struct scope *scope, const struct filelist *files,
			struct filelist *out)
{
	EACH_FILE (file, files)
		if (scope_takes(scope, file))
			ARRAY_PUSH(out, *file);
}

/* A pin's digest covers only the files that the pin selects. */
static struct error *check_digest(const struct updater *updater)
{
	SCOPED(filelist_release) struct filelist pinned = { 0 };
	if (updater->to.digest)
		pick_within(&updater->baseline.scope, updater->content->files, &pinned);
	return digest_check(&pinned, updater->to.digest, updater->content->label);
}

static bool goes_back(const struct updater *updater)
{
	return scope_is_partial(&updater->part) &&
	       strcmp(updater->to.version, updater->baseline.version) < 0;
}

/* Afterwards, the content has only what the folder is to have. */
static struct error *open_version(struct updater *updater)
{
	struct update_source from = updater->from;
	const struct baseline *baseline = &updater->baseline;
	bool keeps_tracked = choose_scope(updater);
	/* The part may be new to the folder, which then has no list of what a save would undo. */
	if (goes_back(updater) && scope_is_partial(&baseline->scope))
		TRY(inquire(updater->to.informant,
			    (struct inquiry){ baseline->version, &updater->part,
					      .needs_hashes = true, .needs_tree = true },
			    &updater->passed));
	if (!from.content) {
		TRY(baseline_lend_pages(baseline, from.version));
		baseline_want_pages(baseline, &from.version->pages);
		TRY(version_list_wanted(from.dataset, from.version));
		updater->own_content = content_of_listed(from.dataset, from.version);
	}
	struct content *content = updater->content =
		from.content ? from.content : updater->own_content;
	/* The match is made only to report the patterns that match nothing. */
	SCOPED(subset_release) struct subset matches = { 0 };
	if (!destination_is_pin(&updater->to))
		TRY(selection_match(&updater->to.selection, content, path_base(updater->to.name),
				    &matches));
	if (keeps_tracked)
		baseline_narrow(baseline, content);
	else
		scope_narrow(&baseline->scope, content);
	baseline_lend_hashes(baseline, updater->to.version, content->files);
	if (!filelist_totals(content->files).unhashed)
		TRY(check_digest(updater));
	return check_paths(updater);
}

/* An ignored file that the version has dropped, such as a secret, is the user's from then on. */
static bool concerns(void *arg, const char *path, bool ignored)
{
	const struct updater *updater = arg;
	struct update_sides sides = updater->sides;
	struct filelist none = { 0 };
	if (ignored && !destination_is_pin(&updater->to))
		sides.base = sides.others = &none;
	return update_concerns(&sides, path);
}

/*
 * A folder with no card may have been updated by another account. Files that look like the user's
 * changes then have the bytes of some version, and a pin must not keep such files.
 */
static struct error *guess(struct updater *updater)
{
	const struct baseline *baseline = &updater->baseline;
	struct content *local = updater->changes.folder.content;
	SCOPED(strlist_release) struct strlist unknown = { 0 };
	size_t known = updater->others.count;
	if (!updater->guesses &&
	    (baseline->has_card || !baseline->loaded || !destination_is_pin(&updater->to)))
		return NULL;
	TRY(update_guess(&updater->sides, local, &updater->to,
			 scope_is_partial(&updater->part) ? &updater->part : &baseline->scope,
			 &unknown));
	if (updater->guesses && unknown.count && local->tree)
		report_warning("it is not known which version %s holds, so files that no version "
			       "has count as yours: %zu, such as %s",
			       local->label, unknown.count, unknown.items[0]);
	/* If another update has been here, the missing files are not the user's doing either. */
	for (size_t i = 0; updater->others.count > known && i < updater->base.count; i++)
		if (!filelist_find(local->files, updater->base.items[i].path))
			TRY(filelist_add_any(&updater->others, updater->base.items[i]));
	filelist_sort(&updater->others);
	return NULL;
}

static struct error *make_plan(struct updater *updater, bool becomes_file)
{
	struct update_sides *sides = &updater->sides;
	struct store_info top;
	*sides = (struct update_sides){ .base = &updater->base,
					&updater->others,
					updater->content->files,
					updater->to.force,
					becomes_file };
	updater->guesses = !updater->baseline.listed;
	pick_within(&updater->part, &updater->baseline.files, &updater->base);
	pick_within(&updater->part, &updater->baseline.others, &updater->others);
	if (updater->guesses)
		TRY(update_take_over(sides, updater->target.path, &updater->to,
				     content_whole(updater->content)));
	TRY(store_stat(updater->target.store, "", &top));
	TRY(changes_scan(updater->target.store, &top,
			 &(struct changes_request){ &updater->base,
						    .reads_all = updater->from.reads_all,
						    .concerns = concerns, updater },
			 &updater->changes));
	sides->local = updater->changes.folder.content->files;
	TRY(update_hash_sides(sides, updater->changes.folder.content, updater->content));
	pick_within(&updater->part, updater->content->files, &updater->wanted);
	sides->wanted = &updater->wanted;
	TRY(guess(updater));
	folder_remember(&updater->changes.folder);
	update_plan(sides, &updater->plan);
	return NULL;
}

/* Not even --force replaces a repository or a dataset that stands where a file is to be. */
static struct error *check_replaceable(const struct updater *updater, const char *dir)
{
	SCOPED(str_drop) char *path = path_join(updater->target.path, dir);
	SCOPED(target_release) struct target target = { 0 };
	return destination_choose(&(struct destination){ NULL, path, true }, updater->content,
				  &target);
}

static struct error *check_forced(const struct updater *updater)
{
	EACH_FILE (dir, updater->sides.local) {
		const struct file *wanted =
			dir->is_dir ? filelist_find(&updater->wanted, dir->path) : NULL;
		if (wanted && !wanted->is_dir)
			TRY(check_replaceable(updater, dir->path));
	}
	return NULL;
}

/* A file that dsver has loaded may be the only copy, if its version has since been pruned. */
static struct error *check_held(struct updater *updater)
{
	struct filelist *doomed = &updater->plan.doomed;
	SCOPED(strlist_release) struct strlist paths = { 0 };
	if (updater->guesses)
		return NULL;
	update_drop_moved(updater->content->files, &updater->plan);
	update_drop_moved(content_whole(updater->content), &updater->plan);
	if (doomed->count)
		TRY(updater->to.drop_stored(updater->to.arg, doomed, updater->baseline.version));
	if (!doomed->count)
		return NULL;
	EACH_FILE (file, doomed)
		strlist_add(&paths, file->path);
	SCOPED(str_drop) char *names = update_list_paths(&paths);
	return error_hint(error_new(ERR_CONFLICT,
				    "cannot update %s: version %s is gone, so that would lose the "
				    "only copy of %s",
				    updater->target.path, updater->baseline.version, names),
			  "copy away what you want to keep; --force then gives it up");
}

static struct error *check_losses(struct updater *updater)
{
	const struct strlist *conflicts = &updater->plan.conflicts;
	if (updater->sides.becomes_file)
		TRY(check_replaceable(updater, ""));
	if (updater->to.force)
		return conflicts->count ? check_forced(updater) : NULL;
	if (!conflicts->count)
		return check_held(updater);
	SCOPED(str_drop) char *names = update_list_paths(conflicts);
	return error_hint(
		error_new(ERR_CONFLICT, "cannot update %s: that would lose your changes to %s",
			  updater->target.path, names),
		"copy away what you want to keep; --force then gives up your changes to the "
		"version's files");
}

/* If a version has no checksums, the real cause of a conflict may be that it fails the pin. */
static struct error *explain_refusal(struct updater *updater, struct error *err)
{
	if (!error_is(err, ERR_CONFLICT) || !destination_is_pin(&updater->to))
		return err;
	struct error *cause = content_hash_all(updater->content);
	return error_first(cause ? cause : check_digest(updater), err);
}

/* Learning who may read the files can take a listing, so do it only before a fetch. */
static struct error *learn_privacy(const struct updater *updater)
{
	struct update_source from = updater->from;
	if (from.content)
		return NULL;
	TRY(privacy_on_leaving(from.dataset, from.version));
	content_update_privacy(updater->content);
	return NULL;
}

static struct error *fetch(struct updater *updater)
{
	struct content *content = updater->content;
	TRY(learn_privacy(updater));
	if (updater->made_dir)
		TRY(store_make_private_dir(updater->target.store, "",
					   load_withheld_at_top(updater->content)));
	TRY(stage_open(updater->target.path, true, &updater->stage));
	TRY(update_fetch(&updater->sides, &updater->plan, updater->changes.folder.content, content,
			 &updater->stage));
	folder_remember_staged(updater->target.path, updater->stage.payload, content->files);
	return NULL;
}

/* Records what will change, so that after a kill an update can tell our work from the user's. */
static struct error *announce_changes(struct updater *updater)
{
	const struct update_sides *sides = &updater->sides;
	const struct update_plan *plan = &updater->plan;
	struct baseline *baseline = &updater->baseline;
	EACH_FILE (file, updater->content->files)
		if (update_fetches(sides, plan, file->path) ||
		    update_action(sides, plan, file->path) == ACTION_SET_MODE)
			TRY(filelist_add_any(&baseline->others, *file));
	EACH_FILE (file, sides->base)
		if (update_action(sides, plan, file->path) == ACTION_REMOVE)
			TRY(filelist_add_any(&baseline->others, *file));
	filelist_sort(&baseline->others);
	baseline->unfinished = true;
	TRY(baseline_write(baseline_name(updater), baseline));
	bool is_file = sides->local->count && !*sides->local->items->path;
	return is_file ? NULL : store_touch(updater->target.store, UNFINISHED_FILE);
}

static struct error *change_files(struct updater *updater, const struct filelist *too_open,
				  const char *staged)
{
	const char *path = updater->target.path;
	TRY(update_check_unchanged(&updater->sides, &updater->plan, updater->target.store));
	TRY(update_check_databases(&updater->sides, &updater->plan, &updater->changes.folder,
				   staged));
	INTERRUPT_HOLD_OFF();
	TRY(update_tighten(too_open, path));
	if (updater->plan.changes_files)
		TRY(announce_changes(updater));
	return update_apply(&updater->sides, &updater->plan, path, staged);
}

static struct error *change_folder(struct updater *updater)
{
	/* This comes first: a fetch adds what only the store withholds, which is no change. */
	SCOPED(filelist_release) struct filelist too_open = { 0 };
	struct whole_sides whole = { updater->content, &updater->baseline,
				     !str_equal(updater->to.version, updater->baseline.version) };
	update_find_too_open(&updater->sides, &updater->plan, &whole, &too_open);
	if (updater->plan.changes_files && updater->content->tree)
		TRY(fetch(updater));
	TRY(check_digest(updater));
	struct store *staged = updater->stage.payload;
	return change_files(updater, &too_open, staged ? store_url(staged) : "");
}

/* May a file outside the updated part differ from the version's? */
static bool lags_behind(const struct updater *updater)
{
	const struct baseline *baseline = &updater->baseline;
	const struct filelist *sides[] = { &baseline->files, updater->content->files };
	if (!scope_is_partial(&updater->part))
		return false;
	for (size_t side = 0; side < COUNT_OF(sides); side++) {
		EACH_FILE (file, sides[side]) {
			const struct file *twin = filelist_find(sides[!side], file->path);
			enum change change;
			if (!scope_takes(&updater->part, file) &&
			    (!twin || !(file->hashed || file->is_dir) ||
			     file_change(file, twin, &change)))
				return true;
		}
	}
	return false;
}

/* An update of a part does not finish an earlier update that was cut short elsewhere. */
static bool stays_unfinished(const struct updater *updater)
{
	if (!updater->baseline.unfinished || !scope_is_partial(&updater->part))
		return false;
	EACH_FILE (file, &updater->baseline.others)
		if (!scope_takes(&updater->part, file))
			return true;
	return updater->guesses && lags_behind(updater);
}

/*
 * If a part has moved ahead of the rest, the folder still counts as the old version, so that a save
 * cannot undo the rest of the new version. A part that has gone back counts as the user's change.
 */
static void record_part(struct updater *updater, struct baseline *new, struct filelist *files)
{
	const struct baseline *old = &updater->baseline;
	bool went_back = goes_back(updater);
	EACH_FILE (file, &old->files)
		if (went_back || !scope_takes(&updater->part, file))
			ARRAY_PUSH(files, *file);
	EACH_FILE (file, &updater->passed.files)
		if (!filelist_find(&old->files, file->path))
			ARRAY_PUSH(files, *file);
	if (!went_back)
		pick_within(&updater->part, updater->content->files, files);
	filelist_sort(files);
	new->version = old->version;
	new->newest = old->newest;
	new->listed = old->listed;
	new->files = old->listed ? *files : (struct filelist){ 0 };
	new->pages = (struct pages){ 0 };
}

static void record(struct updater *updater)
{
	const struct content *content = updater->content;
	const struct destination *to = &updater->to;
	const struct baseline *old = &updater->baseline;
	SCOPED(filelist_release) struct filelist mixed = { 0 };
	SCOPED(str_drop)
	char *version = str_copy(to->version),
	     *newest = str_copy(to->newest ? to->newest : to->version);
	if (str_equal(old->version, version) && strcmp(old->newest, newest) > 0)
		str_replace(&newest, str_copy(old->newest));
	/* A folder that was saved stays the user's own work until something is loaded into it. */
	bool loads = updater->plan.changes_files || !old->version || destination_is_pin(to);
	struct baseline new = { version,
				newest,
				content->tree,
				old->loaded || loads,
				old->as_loaded || updater->plan.changes_files || !old->version,
				.scope = old->scope,
				.listed = true,
				.files = *content->files,
				.pages = content->version ? content->version->pages
							  : (struct pages){ 0 } };
	if (lags_behind(updater))
		record_part(updater, &new, &mixed);
	baseline_record(baseline_name(updater), &new);
}

static struct error *update_in_place(struct updater *updater, bool is_dir,
				     struct update_result *out)
{
	const struct target *target = &updater->target;
	bool is_unfinished = stays_unfinished(updater);
	struct error *err = change_folder(updater);
	INTERRUPT_HOLD_OFF();
	if (err && updater->made_dir)
		stage_move_beside(&updater->stage, target->path);
	TRY(stage_close(&updater->stage, err));
	stage_sweep(target->path);
	updater->made_dir = false;
	*out = (struct update_result){ updater->plan.fetched, updater->plan.removed };
	if (is_unfinished) {
		report_warning("an earlier update of %s was cut short; one without --include or "
			       "--exclude finishes it",
			       target->path);
		return NULL;
	}
	/* Beside a finished baseline, UNFINISHED_FILE would pass for another account's. */
	if (is_dir)
		TRY(store_remove(target->store, UNFINISHED_FILE));
	record(updater);
	if (updater->plan.kept_edits)
		report_warning("%s keeps your changes to %zu of the version's files; 'dsver "
			       "status' lists them, and --force gives them up",
			       target->path, updater->plan.kept_edits);
	return NULL;
}

/* Only the plan's files are removed, so a file that has come since makes the rmdir fail. */
static struct error *remove_folder(void *arg)
{
	struct updater *updater = arg;
	struct target *target = &updater->target;
	memset(updater->plan.fetches, 0, updater->wanted.count * sizeof(bool));
	TRY(change_files(updater, &(struct filelist){ 0 }, ""));
	TRY(store_remove(target->store, UNFINISHED_FILE));
	stage_sweep(target->path);
	if (rmdir(target->path) != 0)
		return error_recast(error_errno(errno, "cannot replace %s by a file", target->path),
				    ERR_FAILED, ERR_CONFLICT);
	target->exists = false;
	return NULL;
}

/* An update is an ordinary load if there is no folder to compare with, or nothing of it stays. */
static struct error *load_whole(struct updater *updater, bool is_decided, struct update_result *out)
{
	struct target *target = &updater->target;
	if (updater->from.preview && !updater->plan.actions)
		return load_preview(updater->content, is_decided ? NULL : &updater->to,
				    updater->from.preview, updater->from.arg);
	TRY(learn_privacy(updater));
	*out = (struct update_result){ filelist_totals(updater->content->files),
				       updater->sides.becomes_file ? updater->plan.removed : 0 };
	target->must_be_unchanged = !updater->to.force && !updater->sides.becomes_file;
	target->make_way = updater->sides.becomes_file ? remove_folder : NULL;
	target->arg = updater;
	return is_decided ? load_to_target(updater->content, &updater->to, target)
			  : load_to_path(updater->content, &updater->to);
}

static struct error *carry_out(struct updater *updater, bool tree, struct update_result *out)
{
	const struct target *target = &updater->target;
	struct update_source from = updater->from;
	bool is_file = target->exists && S_ISREG(target->old.st_mode);
	bool is_dir = target->exists ? S_ISDIR(target->old.st_mode) : tree && !from.preview;
	if (is_dir && !from.preview)
		TRY(lock_dir(updater));
	if (is_dir || is_file)
		TRY(read_baseline(updater));
	TRY(open_version(updater));
	bool becomes_file =
		is_dir && !tree && (updater->baseline.version || destination_is_pin(&updater->to));
	if (!is_file && !(is_dir && tree) && !becomes_file)
		return load_whole(updater, !target->exists, out);

	TRY(make_plan(updater, becomes_file));
	TRY(explain_refusal(updater, check_losses(updater)));
	if (from.preview) {
		update_plan_visit(&updater->sides, &updater->plan, from.preview, from.arg);
		*out = (struct update_result){ updater->plan.fetched, updater->plan.removed };
		return NULL;
	}
	if (becomes_file || (is_file && (tree || updater->plan.fetched.files)))
		return load_whole(updater, true, out);
	return update_in_place(updater, is_dir, out);
}

/* A user who stands in a loaded folder does not want a second copy inside it. */
static bool is_loaded_here(const struct destination *to)
{
	SCOPED(str_drop) char *here = realpath(".", NULL);
	SCOPED(baseline_release) struct baseline baseline = { 0 };
	if (here)
		baseline_read((struct baseline_name){ here, to->dataset_id }, &baseline);
	return baseline.version != NULL;
}

struct error *update(struct update_source from, const struct destination *to,
		     struct update_result *out)
{
	SCOPED(updater_release) struct updater updater = { from, *to, .lock = -1 };
	bool tree = from.content ? from.content->tree : from.version->tree;
	if (!to->path && !destination_is_pin(to) && tree && access(to->name, F_OK) != 0 &&
	    is_loaded_here(to))
		updater.to.path = ".";
	if (from.dataset)
		updater.to.informant = informant_of(from.dataset);
	TRY(destination_find_safe(&updater.to, tree, &updater.target));
	return carry_out(&updater, tree, out);
}

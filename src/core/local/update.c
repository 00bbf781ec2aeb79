#include "core/local/update.h"

#include <unistd.h>

#include "base/interrupt.h"
#include "base/lock.h"
#include "base/path.h"
#include "base/report.h"
#include "core/content/digest.h"
#include "core/local/folder.h"
#include "core/local/load.h"
#include "core/local/tighten.h"
#include "core/local/update_apply.h"
#include "core/local/update_databases.h"
#include "core/local/update_guess.h"
#include "core/read/open.h"
#include "core/version/privacy.h"

#define CONFLICTS_LISTED 1000

struct updater {
	struct update_source from;
	struct destination to;
	struct target target;
	int lock;
	bool made_dir;
	struct baseline baseline;
	struct content *content, *own_content;
	struct sieve sieve;
	struct folder folder;
	struct update_sides sides;
	struct update_plan plan;
};

static void updater_release(struct updater *updater)
{
	if (updater->made_dir)
		rmdir(updater->target.path);
	fd_drop(&updater->lock);
	update_plan_release(&updater->plan);
	folder_release(&updater->folder);
	sieve_release(&updater->sieve);
	content_drop(&updater->own_content);
	baseline_release(&updater->baseline);
	target_release(&updater->target);
}

static struct baseline_name baseline_name(const struct updater *updater)
{
	return (struct baseline_name){ updater->target.path, updater->to.dataset_id };
}

/* Whoever held the lock before us may have made the directory, failed, and removed it again. */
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
			return store_remove_tree(target->store, UPDATE_DIR);
	}
}

/* Git would obey what came to lie in a .git, and a lock file may be a stranger's. */
static struct error *check_paths(const struct updater *updater)
{
	const struct filelist *files = updater->content->files;
	for (const struct file *file = files->items; file < files->items + files->count; file++)
		if (!file->excluded &&
		    (path_below(file->path, UPDATE_DIR) ||
		     (destination_is_pin(&updater->to) && path_enters_git(file->path))))
			return error_hint(error_new(ERR_CONFLICT,
						    "cannot update %s: the version has %s, which "
						    "is no place for data",
						    updater->target.path, file->path),
					  "'dsver load' fetches it into a new directory");
	return NULL;
}

static struct error *open_version(struct updater *updater)
{
	struct update_source from = updater->from;
	struct selection *selection = &updater->to.selection;
	bool is_typed = selection_is_given(selection);
	if (!is_typed && !destination_is_pin(&updater->to))
		*selection = updater->baseline.selection;
	/* No warning for patterns that are only remembered, or that another host has applied. */
	SCOPED(unmatched_drop)
	struct unmatched *unheard = unmatched_new(&selection->include, &selection->exclude, 0);
	struct selection watched = *selection;
	if (!is_typed || from.content)
		watched.unmatched = unheard;
	if (from.content) {
		TRY(content_select(from.content, &watched, path_base(updater->to.name)));
	} else {
		TRY(baseline_lend_pages(&updater->baseline, from.version));
		TRY(content_of_matching(from.dataset, from.version, &watched,
					&updater->own_content));
	}
	updater->content = from.content ? from.content : updater->own_content;
	/* The one file has no path, and has been selected by the dataset's name. */
	sieve_start(&updater->sieve, updater->content->tree ? selection : &(struct selection){ 0 });
	baseline_lend_hashes(&updater->baseline, updater->to.version, updater->content->files);
	if (!filelist_totals(updater->content->files).unhashed)
		TRY(digest_check(updater->content->files, updater->to.digest,
				 updater->content->label));
	return check_paths(updater);
}

/*
 * The folder may last have been loaded from another dataset. Those files may be replaced. For a pin
 * they are removed too, since its folder is to hold nothing else.
 */
static struct error *take_over_last_load(struct updater *updater)
{
	SCOPED(baseline_release) struct baseline last = { 0 };
	baseline_read_last_loaded(baseline_name(updater), &last);
	for (size_t i = 0; i < last.files.count; i++) {
		const struct file *file = &last.files.items[i];
		if (!file->excluded && (destination_is_pin(&updater->to) ||
					filelist_find(updater->content->files, file->path)))
			TRY(filelist_add_any(&updater->baseline.others, *file));
	}
	filelist_sort(&updater->baseline.others);
	return NULL;
}

static bool leaves_out(void *arg, const char *path, bool ignored)
{
	const struct updater *updater = arg;
	/* An ignored path is the user's, unless the version has something to put there. */
	static const struct baseline none;
	struct update_sides sides = updater->sides;
	if (ignored && !destination_is_pin(&updater->to))
		sides.baseline = &none;
	if (update_concerns(&sides, path))
		return false;
	if (ignored || updater->baseline.version)
		return true;
	SCOPED(str_drop) char *full = path_join(updater->target.path, path);
	return access(full, R_OK) != 0;
}

static struct error *scan(struct updater *updater)
{
	SCOPED(ignore_release) struct ignore ignore = { 0 };
	struct store_info top;
	TRY(store_stat(updater->target.store, "", &top));
	if (top.kind == STORE_DIR)
		TRY(ignore_read(&ignore, updater->target.store));
	TRY(folder_scan(updater->target.store, &top,
			&(struct folder_request){ .ignore = &ignore,
						  leaves_out,
						  updater,
						  updater->from.reads_all,
						  .takes_anything = true },
			&updater->folder));
	struct filelist *local = updater->sides.local = updater->folder.content->files;
	for (size_t i = 0; i < local->count; i++)
		local->items[i].excluded = false;
	return NULL;
}

static struct error *make_plan(struct updater *updater)
{
	struct update_sides *sides = &updater->sides;
	bool guesses = !updater->baseline.version;
	*sides = (struct update_sides){ NULL, updater->content->files, &updater->baseline,
					&updater->sieve, updater->to.force };
	if (guesses)
		TRY(take_over_last_load(updater));
	TRY(scan(updater));
	update_spare_local(sides);
	TRY(content_hash_unspared(updater->folder.content));
	update_spare_wanted(sides);
	TRY(content_hash_unspared(updater->content));
	if (guesses)
		TRY(update_guess(sides, updater->folder.content, &updater->to,
				 &updater->baseline.others));
	folder_remember(&updater->folder);
	update_plan(sides, &updater->plan);
	return NULL;
}

/* Not even --force replaces a repository or a dataset that stands where a file is to be. */
static struct error *check_forced(const struct updater *updater)
{
	const struct filelist *local = updater->sides.local;
	for (const struct file *dir = local->items; dir < local->items + local->count; dir++) {
		const struct file *wanted =
			dir->is_dir ? filelist_find(updater->content->files, dir->path) : NULL;
		if (!wanted || wanted->is_dir || wanted->excluded)
			continue;
		SCOPED(str_drop) char *path = path_join(updater->target.path, dir->path);
		SCOPED(target_release) struct target target = { 0 };
		TRY(destination_choose(&(struct destination){ NULL, path, true }, updater->content,
				       &target));
	}
	return NULL;
}

static struct error *check_conflicts(const struct updater *updater)
{
	struct strlist listed = updater->plan.conflicts;
	size_t count = listed.count;
	if (!count || updater->to.force)
		return count ? check_forced(updater) : NULL;
	listed.count = LESSER(count, CONFLICTS_LISTED);
	SCOPED(str_drop) char *names = strlist_join(&listed, ", ");
	return error_hint(error_new(ERR_CONFLICT,
				    "cannot update %s: that would lose your changes to %s%s",
				    updater->target.path, *names ? names : "it",
				    count > listed.count ? ", and more" : ""),
			  "move them away, or give them up with --force");
}

/* Who may read a file is asked only of those that are fetched, as it can take a listing. */
static struct error *learn_privacy(const struct updater *updater)
{
	struct update_source from = updater->from;
	return from.content ? NULL : privacy_on_leaving(from.dataset, from.version);
}

static struct error *fetch(struct updater *updater, struct store *staged)
{
	struct filelist *wanted = updater->content->files;
	SCOPED(memory_drop) bool *excluded = memory_zeroed(wanted->count, sizeof(bool));
	TRY(learn_privacy(updater));
	if (updater->made_dir)
		TRY(store_make_private_dir(updater->target.store, "",
					   load_withheld_at_top(updater->content)));
	TRY(store_make_private_dir(updater->target.store, UPDATE_DIR, WITHHELD_FROM_ALL));
	TRY(store_make_dir(staged, "", false));
	for (size_t i = 0; i < wanted->count; i++) {
		excluded[i] = wanted->items[i].excluded;
		wanted->items[i].excluded = !updater->plan.fetches[i];
	}
	struct error *err = load_to_store(updater->content, staged);
	for (size_t i = 0; i < wanted->count; i++)
		wanted->items[i].excluded = excluded[i];
	if (!err)
		folder_remember_staged(updater->target.path, staged, wanted);
	return err;
}

/* If we are killed, the next update, to whichever version, must tell our files from the user's. */
static struct error *announce_changes(struct updater *updater)
{
	const struct filelist *wanted = updater->sides.wanted, *local = updater->sides.local;
	struct baseline *baseline = &updater->baseline;
	for (size_t i = 0; i < wanted->count; i++) {
		const struct file *old = filelist_find(local, wanted->items[i].path);
		if (updater->plan.fetches[i] ||
		    (old && updater->plan.actions[old - local->items] == ACTION_SET_MODE))
			TRY(filelist_add_any(&baseline->others, wanted->items[i]));
	}
	filelist_sort(&baseline->others);
	baseline->unfinished = true;
	return baseline_write(baseline_name(updater), baseline);
}

static struct error *change_folder(struct updater *updater)
{
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *key = path_join(UPDATE_DIR, token);
	SCOPED(store_drop) struct store *staged = store_child(updater->target.store, key);
	bool changes_files = updater->plan.changes_files;
	/* Planned first, as a fetch adds what only the store withholds, which is no change. */
	SCOPED(filelist_release) struct filelist too_open = { 0 };
	tighten_plan(&updater->sides, &updater->plan, &too_open);
	if (changes_files && updater->content->tree)
		TRY(fetch(updater, staged));
	TRY(digest_check(updater->content->files, updater->to.digest, updater->content->label));
	TRY(update_check_unchanged(&updater->sides, &updater->plan, updater->target.store));
	TRY(update_check_databases(&updater->sides, &updater->plan, &updater->folder,
				   store_url(staged)));
	INTERRUPT_HOLD_OFF();
	TRY(tighten_apply(&too_open, updater->target.path));
	if (changes_files)
		TRY(announce_changes(updater));
	return update_apply(&updater->sides, &updater->plan, updater->target.path,
			    store_url(staged));
}

/* What an earlier selection has left in the folder is still dsver's, and not the user's. */
static void keep_unselected(struct updater *updater, const struct filelist *from,
			    struct filelist *others)
{
	for (const struct file *file = from->items; file < from->items + from->count; file++)
		if (!file->excluded && !sieve_passes(&updater->sieve, file->path, file->is_dir))
			ARRAY_PUSH(others, *file);
}

static void record(struct updater *updater)
{
	const struct content *content = updater->content;
	SCOPED(filelist_release) struct filelist others = { 0 };
	keep_unselected(updater, &updater->baseline.files, &others);
	keep_unselected(updater, &updater->baseline.others, &others);
	filelist_sort(&others);
	/* A folder that was saved stays the user's own work until something is loaded into it. */
	bool loaded = updater->baseline.loaded || updater->plan.changes_files ||
		      !updater->baseline.version || destination_is_pin(&updater->to);
	baseline_record(baseline_name(updater),
			&(struct baseline){ updater->to.version, content->tree, loaded,
					    .selection = updater->to.selection,
					    .files = *content->files,
					    .pages = content->version ? content->version->pages
								      : (struct pages){ 0 },
					    .others = others });
}

/* With no folder to compare with, or a file that is replaced whole, it is an ordinary load. */
static struct error *load_whole(struct updater *updater, bool is_decided, struct update_result *out)
{
	TRY(learn_privacy(updater));
	out->fetched = filelist_totals(updater->content->files);
	updater->target.must_be_unchanged = !updater->to.force;
	return is_decided ? load_to_target(updater->content, &updater->to, &updater->target)
			  : load_to_path(updater->content, &updater->to);
}

static struct error *carry_out(struct updater *updater, bool tree, struct update_result *out)
{
	const struct target *target = &updater->target;
	bool is_file = target->exists && S_ISREG(target->old.st_mode);
	bool is_dir = tree && (!target->exists || S_ISDIR(target->old.st_mode));
	if (is_dir)
		TRY(lock_dir(updater));
	if (is_dir || is_file)
		baseline_read(baseline_name(updater), &updater->baseline);
	TRY(open_version(updater));
	if (!is_dir && !is_file)
		return load_whole(updater, !target->exists, out);
	TRY(make_plan(updater));
	TRY(check_conflicts(updater));
	if (is_file && (tree || updater->plan.fetched.files))
		return load_whole(updater, true, out);
	struct error *err = change_folder(updater);
	INTERRUPT_HOLD_OFF();
	TRY(error_first(err, is_dir ? store_remove_tree(target->store, UPDATE_DIR) : NULL));
	updater->made_dir = false;
	record(updater);
	*out = (struct update_result){ updater->plan.fetched, updater->plan.removed };
	if (updater->plan.kept_edits)
		report_warning("%s keeps your changes to %zu of the version's files; 'dsver "
			       "status' lists them",
			       target->path, updater->plan.kept_edits);
	if (updater->plan.restored.count)
		report_warning("files that were deleted from %s are back: %zu, such as %s",
			       target->path, updater->plan.restored.count,
			       updater->plan.restored.items[0]);
	return NULL;
}

/* Whoever stands in the folder does not mean to get a second copy inside it. */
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
	TRY(destination_find_safe(&updater.to, tree, &updater.target));
	return carry_out(&updater, tree, out);
}

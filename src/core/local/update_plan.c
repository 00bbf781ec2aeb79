#include "core/local/update_plan.h"

#include "core/read/holdings.h"
#include "store/location.h"

#define PATHS_LISTED 1000

static const struct file *file_at(const struct filelist *files, const char *path)
{
	const struct file *file = filelist_find(files, path);
	return file && !file->is_dir ? file : NULL;
}

static bool mentions(const struct filelist *files, const char *path)
{
	return filelist_find(files, path) || filelist_below(files, path).count;
}

static bool is_below_wanted_file(const struct update_sides *sides, const char *path)
{
	const struct filelist *files = sides->wanted;
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		SCOPED(str_drop) char *dir = str_slice(path, (size_t)(slash - path));
		if (file_at(files, dir))
			return true;
	}
	return sides->becomes_file;
}

static bool needs_dir_at(const struct filelist *files, const char *path)
{
	struct filelist below = filelist_below(files, path);
	EACH_FILE (file, &below)
		if (*file->path)
			return true;
	return filelist_find(files, path) && !file_at(files, path);
}

bool update_concerns(const struct update_sides *sides, const char *path)
{
	return mentions(sides->wanted, path) || mentions(sides->base, path) ||
	       mentions(sides->others, path) || is_below_wanted_file(sides, path);
}

typedef bool likeness_fn(const struct file *a, const struct file *b);

static bool was_put_there(const struct update_sides *sides, const struct file *local,
			  likeness_fn *alike)
{
	const struct filelist *others = sides->others;
	for (size_t i = filelist_lower_bound(others, local->path);
	     i < others->count && str_equal(others->items[i].path, local->path); i++)
		if (alike(&others->items[i], local))
			return true;
	return alike(file_at(sides->base, local->path), local);
}

struct error *update_hash_sides(const struct update_sides *sides, struct content *local,
				struct content *version)
{
	SUBSET(ours, local->files);
	SUBSET(theirs, version->files);
	EACH_FILE (file, local->files)
		subset_set(&ours, file,
			   !file->hashed &&
				   (file_same_size(file_at(version->files, file->path), file) ||
				    was_put_there(sides, file, file_same_size)));
	EACH_FILE (file, version->files)
		subset_set(&theirs, file,
			   !file->hashed &&
				   (file_same_size(file_at(sides->local, file->path), file) ||
				    file_same_size(file_at(sides->base, file->path), file)));
	TRY(content_hash_some(local, &ours));
	return content_hash_some(version, &theirs);
}

/* Leaves in `files` only what some version of the dataset at `location` still has. */
static struct error *keep_held(const char *location, const char *likely, struct filelist *files)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(filelist_release) struct filelist unheld = { 0 };
	filelist_pick(files, NULL, &unheld);
	SCOPED(store_drop) struct store *store = NULL;
	/* The location may have come from a lock file. */
	struct error *err = store_connect_untrusted(location, &store);
	if (!err)
		err = dataset_at(store, &dataset);
	if (!err)
		err = holdings_drop_stored(dataset, &unheld, likely);
	SUBSET(held, files);
	EACH_FILE (file, files)
		subset_set(&held, file, !filelist_find(&unheld, file->path));
	filelist_keep_only(files, &held);
	return error_ignore(err, ERR_DENIED);
}

struct error *update_take_over(const struct update_sides *sides, const char *folder,
			       const struct destination *to, const struct filelist *version)
{
	SCOPED(baseline_release) struct baseline last = { 0 };
	SCOPED(filelist_release) struct filelist files = { 0 };
	SCOPED(str_drop) char *dataset = NULL, *location = NULL;
	if (!baseline_find_loaded(folder, &dataset, &location) ||
	    str_equal(dataset, to->dataset_id))
		return NULL;
	baseline_read((struct baseline_name){ folder, dataset }, &last);
	EACH_FILE (file, &last.files)
		if ((location || last.as_loaded) &&
		    (destination_is_pin(to) || filelist_find(version, file->path)))
			TRY(filelist_add_any(&files, *file));
	if (location && files.count)
		TRY(keep_held(location, last.version, &files));
	filelist_absorb(sides->others, &files);
	filelist_sort(sides->others);
	return NULL;
}

static bool is_in_doubt(const struct update_sides *sides, const struct scope *scope,
			const struct file *local)
{
	SCOPED(error_drop)
	struct error *unfit = *local->path ? filelist_check_path(local->path) : NULL;
	return !local->is_dir && !local->symlinked && local->size != SIZE_UNKNOWN && !unfit &&
	       !file_same_bytes(file_at(sides->wanted, local->path), local) &&
	       !was_put_there(sides, local, file_same_bytes) && scope_takes(scope, local);
}

/* Moves the files that no version has from `in_doubt` to `unknown`. */
static struct error *keep_stored(const struct filelist *local, const struct destination *to,
				 const struct subset *in_doubt, struct strlist *unknown)
{
	SCOPED(filelist_release) struct filelist asked = { 0 };
	filelist_pick(local, in_doubt, &asked);
	if (asked.count)
		TRY(to->drop_stored(to->arg, &asked, NULL));
	EACH_FILE (file, &asked) {
		subset_set(in_doubt, filelist_find(local, file->path), false);
		strlist_add(unknown, file->path);
	}
	return NULL;
}

struct error *update_guess(const struct update_sides *sides, struct content *local,
			   const struct destination *to, const struct scope *scope,
			   struct strlist *unknown)
{
	struct filelist *files = local->files;
	SUBSET(in_doubt, files);
	/* A lone .gitignore or .gitkeep is not worth a search of the history. */
	if (files->count == 1 && str_after(files->items[0].path, ".git") &&
	    !filelist_find(sides->wanted, files->items[0].path))
		return NULL;
	EACH_FILE (file, files)
		subset_set(&in_doubt, file, is_in_doubt(sides, scope, file));
	/* By size first, so that the user's own files, which may be huge, need not be read. */
	TRY(keep_stored(files, to, &in_doubt, unknown));
	TRY(content_hash_some(local, &in_doubt));
	TRY(keep_stored(files, to, &in_doubt, unknown));
	EACH_FILE (file, files)
		if (subset_has(&in_doubt, file))
			TRY(filelist_add_any(sides->others, *file));
	filelist_sort(sides->others);
	return NULL;
}

/* Did the user delete this path, rather than an update that was cut short? */
static bool was_deleted(const struct update_sides *sides, const char *path)
{
	const struct file *old = filelist_find(sides->base, path),
			  *local = filelist_find(sides->local, path);
	return old && (!local || local->is_dir != old->is_dir) &&
	       !filelist_find(sides->others, path);
}

/* As in git, a change of the user's stays if the version has nothing new to put in its place. */
static bool brings_nothing_new(const struct update_sides *sides, const struct file *wanted)
{
	const struct file *old = filelist_find(sides->base, wanted->path);
	enum change change;
	return !sides->force && old && (old->is_dir || (old->hashed && wanted->hashed)) &&
	       !file_change(old, wanted, &change) && !filelist_find(sides->others, wanted->path);
}

/* What becomes of the entries that the user has deleted. */
struct deletions {
	struct filelist kept; /* the entries that stay deleted, and so leave `wanted` */
	struct strlist conflicts;
};

static void deletions_release(struct deletions *deletions)
{
	filelist_release(&deletions->kept);
	strlist_release(&deletions->conflicts);
}

/* A new edition of a file that the user has deleted would undo the deletion, so it conflicts. */
static void keep_deletions(const struct update_sides *sides, struct deletions *out)
{
	SUBSET(staying, sides->wanted);
	EACH_FILE (wanted, sides->wanted) {
		bool is_deleted = !sides->force && was_deleted(sides, wanted->path);
		subset_set(&staying, wanted, !is_deleted || !brings_nothing_new(sides, wanted));
		if (!subset_has(&staying, wanted))
			ARRAY_PUSH(&out->kept, *wanted);
		else if (is_deleted && !filelist_find(sides->local, wanted->path) &&
			 !wanted->is_dir && file_at(sides->base, wanted->path))
			strlist_add(&out->conflicts, wanted->path);
	}
	filelist_keep_only(sides->wanted, &staying);
}

static enum action judge_file(const struct update_sides *sides, const struct file *local)
{
	const char *path = local->path;
	const struct file *wanted = file_at(sides->wanted, path);
	if (file_same_bytes(wanted, local)) {
		if (local->executable == wanted->executable || local->symlinked)
			return ACTION_KEEP;
		return brings_nothing_new(sides, wanted) ? ACTION_KEEP_EDIT : ACTION_SET_MODE;
	}
	if (wanted)
		return brings_nothing_new(sides, wanted) ? ACTION_KEEP_EDIT : ACTION_REPLACE;
	bool is_dropped = file_at(sides->base, path) || file_at(sides->others, path);
	return is_dropped || needs_dir_at(sides->wanted, path) || is_below_wanted_file(sides, path)
		       ? ACTION_REMOVE
		       : ACTION_KEEP;
}

/* A directory stays while the version has a file in it that the user has deleted. */
static enum action judge_dir(const struct update_sides *sides, const struct filelist *deleted,
			     const char *path)
{
	if (file_at(sides->wanted, path) || is_below_wanted_file(sides, path))
		return ACTION_REMOVE;
	bool is_dropped = !needs_dir_at(sides->wanted, path) &&
			  (needs_dir_at(sides->base, path) || mentions(sides->others, path)) &&
			  !filelist_below(deleted, path).count;
	return is_dropped ? ACTION_REMOVE : ACTION_KEEP;
}

/* dsver makes no links, so each link is the user's, whatever it leads to. */
static void note_loss(const struct update_sides *sides, const struct file *local,
		      struct update_plan *plan)
{
	if (!local->symlinked && was_put_there(sides, local, file_same_bytes)) {
		ARRAY_PUSH(&plan->doomed, *local);
		return;
	}
	strlist_add(&plan->conflicts, local->path);
	if (*local->path && (local->symlinked || !file_at(sides->base, local->path)))
		strlist_add(&plan->added, local->path);
}

static void plan_once(const struct update_sides *sides, const struct filelist *deleted,
		      struct update_plan *plan)
{
	plan->actions = memory_zeroed(sides->local->count, sizeof(*plan->actions));
	plan->fetches = memory_zeroed(sides->wanted->count, sizeof(*plan->fetches));
	for (size_t i = 0; i < sides->local->count; i++) {
		const struct file *local = &sides->local->items[i];
		enum action action = plan->actions[i] =
			local->is_dir ? judge_dir(sides, deleted, local->path)
				      : judge_file(sides, local);
		if (local->is_dir)
			continue;
		plan->kept_edits += action == ACTION_KEEP_EDIT;
		plan->removed += action == ACTION_REMOVE;
		plan->changes_files |= action >= ACTION_SET_MODE;
		if (action >= ACTION_REPLACE)
			note_loss(sides, local, plan);
	}
	for (size_t i = 0; i < sides->wanted->count; i++) {
		const struct file *wanted = &sides->wanted->items[i],
				  *local = filelist_find(sides->local, wanted->path);
		plan->fetches[i] = !local || local->is_dir != wanted->is_dir ||
				   plan->actions[local - sides->local->items] == ACTION_REPLACE;
		plan->changes_files |= plan->fetches[i];
		if (plan->fetches[i] && !wanted->is_dir)
			totals_add(&plan->fetched, (struct totals){ 1, wanted->size });
	}
}

enum action update_action(const struct update_sides *sides, const struct update_plan *plan,
			  const char *path)
{
	const struct file *local = filelist_find(sides->local, path);
	return local ? plan->actions[local - sides->local->items] : ACTION_KEEP;
}

bool update_fetches(const struct update_sides *sides, const struct update_plan *plan,
		    const char *path)
{
	const struct file *wanted = filelist_find(sides->wanted, path);
	return wanted && plan->fetches[wanted - sides->wanted->items];
}

static bool writes_through(const struct update_sides *sides, const struct update_plan *plan,
			   const struct file *link)
{
	struct filelist local = filelist_below(sides->local, link->path),
			wanted = filelist_below(sides->wanted, link->path);
	bool writes = plan->actions[link - sides->local->items] == ACTION_REMOVE;
	EACH_FILE (file, &local)
		writes |= update_action(sides, plan, file->path) >= ACTION_SET_MODE;
	EACH_FILE (file, &wanted)
		writes |= update_fetches(sides, plan, file->path);
	return writes;
}

/* A link may lead to another copy of the user's data. Returns whether any link was cut. */
static bool cut_links(const struct update_sides *sides, const struct update_plan *plan)
{
	bool any = false;
	SUBSET(outside, sides->local);
	memset(outside.has, true, sides->local->count);
	for (size_t i = 0; i < sides->local->count; i++) {
		struct file *link = &sides->local->items[i];
		if (!link->is_dir || !link->symlinked || !outside.has[i] ||
		    !writes_through(sides, plan, link))
			continue;
		struct filelist below = filelist_below(sides->local, link->path);
		EACH_FILE (file, &below)
			subset_set(&outside, file, false);
		*link = (struct file){ link->path, .size = SIZE_UNKNOWN, .symlinked = true };
		any = true;
	}
	filelist_keep_only(sides->local, &outside);
	return any;
}

void update_plan(const struct update_sides *sides, struct update_plan *out)
{
	SCOPED(deletions_release) struct deletions deletions = { 0 };
	keep_deletions(sides, &deletions);
	plan_once(sides, &deletions.kept, out);
	if (cut_links(sides, out)) {
		update_plan_release(out);
		plan_once(sides, &deletions.kept, out);
	}
	out->kept_edits += filelist_totals(&deletions.kept).files;
	for (size_t i = 0; i < deletions.conflicts.count; i++)
		strlist_add(&out->conflicts, deletions.conflicts.items[i]);
	strlist_sort(&out->conflicts);
}

static void note_if_too_open(const struct update_sides *sides, const struct file *local,
			     unsigned wanted, unsigned before, struct filelist *out)
{
	bool is_new = sides->force || wanted & ~before;
	if (is_new && wanted & ~local->withheld && !local->symlinked)
		ARRAY_PUSH(out, (struct file){ local->path, .withheld = (uint8_t)wanted });
}

/* What the directories withhold from all the entries at or below `dir`. */
static unsigned withheld_by_dir(const struct filelist *files, const char *dir)
{
	const struct file *empty = *dir ? filelist_find(files, dir) : NULL;
	struct filelist below = filelist_below(files, dir);
	unsigned withheld = below.count ? WITHHELD_FROM_ALL : empty ? empty->dir_withheld : 0;
	for (size_t i = 0; withheld && i < below.count; i++)
		withheld &= below.items[i].dir_withheld;
	return withheld;
}

/* Does the folder leave out some of what the dataset has, or may have had, below `dir`? */
static bool holds_part_of(const struct whole_sides *whole, const struct file *dir)
{
	const struct scope *scope = &whole->baseline->scope;
	return (*dir->path ? !scope_takes(scope, dir) : scope_is_partial(scope)) ||
	       filelist_below(whole->version->files, dir->path).count !=
		       filelist_below(content_whole(whole->version), dir->path).count;
}

/* A part of a directory may seem more private than the whole was, and so proves nothing. */
static unsigned withheld_before(const struct update_sides *sides, const struct whole_sides *whole,
				const struct file *dir)
{
	if (whole->is_other_version && holds_part_of(whole, dir))
		return 0;
	return withheld_by_dir(whole->baseline->listed ? &whole->baseline->files : sides->base,
			       dir->path);
}

static void note_dir_if_too_open(const struct update_sides *sides, const struct whole_sides *whole,
				 const struct file *dir, struct filelist *out)
{
	unsigned wanted = withheld_by_dir(content_whole(whole->version), dir->path);
	if (wanted)
		note_if_too_open(sides, dir, wanted, withheld_before(sides, whole, dir), out);
}

void update_find_too_open(const struct update_sides *sides, const struct update_plan *plan,
			  const struct whole_sides *whole, struct filelist *out)
{
	note_dir_if_too_open(sides, whole, &(struct file){ "", .is_dir = true }, out);
	for (size_t i = 0; i < sides->local->count; i++) {
		const struct file *local = &sides->local->items[i];
		if (plan->actions[i] >= ACTION_REPLACE)
			continue;
		if (local->is_dir) {
			note_dir_if_too_open(sides, whole, local, out);
			continue;
		}
		const struct file *wanted = filelist_find(sides->wanted, local->path);
		if (!wanted || !wanted->withheld)
			continue;
		const struct file *before = filelist_find(sides->base, local->path);
		note_if_too_open(sides, local, wanted->withheld, before ? before->withheld : 0,
				 out);
	}
}

void update_plan_visit(const struct update_sides *sides, const struct update_plan *plan,
		       diff_fn *visit, void *arg)
{
	const struct filelist *local = sides->local, *wanted = sides->wanted;
	for (size_t i = 0, j = 0; i < local->count || j < wanted->count;) {
		int order = i == local->count ? 1
			    : j == wanted->count
				    ? -1
				    : strcmp(local->items[i].path, wanted->items[j].path);
		enum action action =
			order <= 0 && !local->items[i].is_dir ? plan->actions[i] : ACTION_KEEP;
		if (action >= ACTION_SET_MODE)
			visit(action == ACTION_REMOVE ? CHANGE_REMOVED : CHANGE_MODIFIED,
			      &local->items[i], arg);
		if (order >= 0 && plan->fetches[j] && action != ACTION_REPLACE)
			visit(CHANGE_ADDED, &wanted->items[j], arg);
		i += order <= 0;
		j += order >= 0;
	}
}

void update_plan_release(struct update_plan *plan)
{
	free(plan->actions);
	free(plan->fetches);
	strlist_release(&plan->conflicts);
	strlist_release(&plan->added);
	filelist_release(&plan->doomed);
	*plan = (struct update_plan){ 0 };
}

char *update_list_paths(const struct strlist *paths)
{
	struct strlist listed = { paths->items, LESSER(paths->count, PATHS_LISTED) };
	SCOPED(str_drop) char *names = strlist_join(&listed, ", ");
	return str_format("%s%s", *names ? names : "it",
			  paths->count > listed.count ? ", and more" : "");
}

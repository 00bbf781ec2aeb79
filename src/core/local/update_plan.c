#include "core/local/update_plan.h"
#include "core/content/diff.h"

#define PATHS_LISTED 1000

static const struct file *included_at(const struct filelist *files, const char *path)
{
	const struct file *file = filelist_find(files, path);
	return file && !file->excluded ? file : NULL;
}

static const struct file *file_at(const struct filelist *files, const char *path)
{
	const struct file *file = included_at(files, path);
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
	for (size_t i = 0; i < below.count; i++)
		if (!below.items[i].excluded && *below.items[i].path)
			return true;
	return included_at(files, path) && !file_at(files, path);
}

bool update_concerns(const struct update_sides *sides, const char *path)
{
	return mentions(sides->wanted, path) || mentions(sides->base, path) ||
	       mentions(sides->others, path) || is_below_wanted_file(sides, path);
}

typedef bool likeness_fn(const struct file *a, const struct file *b);

static bool same_size(const struct file *a, const struct file *b)
{
	return a && b && !a->is_dir && !b->is_dir && a->size == b->size;
}

static bool same_bytes(const struct file *a, const struct file *b)
{
	return same_size(a, b) && a->hashed && b->hashed && hash_equal(a->hash, b->hash);
}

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

void update_spare_local(const struct update_sides *sides)
{
	for (size_t i = 0; i < sides->local->count; i++) {
		struct file *local = &sides->local->items[i];
		local->spared =
			local->hashed || !(same_size(file_at(sides->wanted, local->path), local) ||
					   was_put_there(sides, local, same_size));
	}
}

void update_spare_wanted(const struct update_sides *sides)
{
	for (size_t i = 0; i < sides->wanted->count; i++) {
		struct file *wanted = &sides->wanted->items[i];
		wanted->spared = wanted->hashed ||
				 !(same_size(file_at(sides->local, wanted->path), wanted) ||
				   same_size(file_at(sides->base, wanted->path), wanted));
	}
}

bool update_recognizes(const struct update_sides *sides, const struct file *local)
{
	return same_bytes(file_at(sides->wanted, local->path), local) ||
	       was_put_there(sides, local, same_bytes);
}

/* Did the user take this away, and not an update that was cut short? */
static bool was_deleted(const struct update_sides *sides, const char *path)
{
	const struct file *old = included_at(sides->base, path),
			  *local = filelist_find(sides->local, path);
	return old && (!local || local->is_dir != old->is_dir) &&
	       !filelist_find(sides->others, path);
}

/* As in git, a change of the user's stays if the version has nothing new to put in its place. */
static bool brings_nothing_new(const struct update_sides *sides, const struct file *wanted)
{
	const struct file *old = included_at(sides->base, wanted->path);
	enum change change;
	return !sides->force && old && (old->is_dir || (old->hashed && wanted->hashed)) &&
	       !file_change(old, wanted, &change) && !filelist_find(sides->others, wanted->path);
}

/* Excludes the files that stay deleted. To bring back any other would undo the deletion. */
static void keep_deletions(const struct update_sides *sides, struct update_plan *plan)
{
	for (size_t i = 0; !sides->force && i < sides->wanted->count; i++) {
		struct file *wanted = &sides->wanted->items[i];
		if (wanted->excluded || !was_deleted(sides, wanted->path))
			continue;
		const struct file *local = filelist_find(sides->local, wanted->path);
		wanted->excluded = brings_nothing_new(sides, wanted);
		plan->kept_edits += wanted->excluded && !wanted->is_dir;
		if (!wanted->excluded && !local && !wanted->is_dir &&
		    file_at(sides->base, wanted->path))
			strlist_add(&plan->conflicts, wanted->path);
	}
}

static enum action judge_file(const struct update_sides *sides, const struct file *local)
{
	const char *path = local->path;
	const struct file *wanted = file_at(sides->wanted, path);
	if (same_bytes(wanted, local)) {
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

/* Does the version still have a file below it that the user has deleted? */
static bool holds_deletion(const struct update_sides *sides, const char *dir)
{
	struct filelist below = filelist_below(sides->wanted, dir);
	for (size_t i = 0; i < below.count; i++)
		if (included_at(sides->base, below.items[i].path))
			return true;
	return false;
}

static enum action judge_dir(const struct update_sides *sides, const char *path)
{
	if (file_at(sides->wanted, path) || is_below_wanted_file(sides, path))
		return ACTION_REMOVE;
	bool is_dropped = !needs_dir_at(sides->wanted, path) &&
			  (needs_dir_at(sides->base, path) || mentions(sides->others, path)) &&
			  !holds_deletion(sides, path);
	return is_dropped ? ACTION_REMOVE : ACTION_KEEP;
}

/* dsver makes no links, so each link is the user's, whatever it leads to. */
static void note_loss(const struct update_sides *sides, const struct file *local,
		      struct update_plan *plan)
{
	if (!local->symlinked && was_put_there(sides, local, same_bytes)) {
		ARRAY_PUSH(&plan->doomed, *local);
		return;
	}
	strlist_add(&plan->conflicts, local->path);
	if (*local->path && (local->symlinked || !file_at(sides->base, local->path)))
		strlist_add(&plan->added, local->path);
}

static void plan_once(const struct update_sides *sides, struct update_plan *plan)
{
	plan->actions = memory_zeroed(sides->local->count, sizeof(*plan->actions));
	plan->fetches = memory_zeroed(sides->wanted->count, sizeof(*plan->fetches));
	for (size_t i = 0; i < sides->local->count; i++) {
		const struct file *local = &sides->local->items[i];
		enum action action = plan->actions[i] =
			local->is_dir ? judge_dir(sides, local->path) : judge_file(sides, local);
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
		plan->fetches[i] = !wanted->excluded &&
				   (!local || local->is_dir != wanted->is_dir ||
				    plan->actions[local - sides->local->items] == ACTION_REPLACE);
		plan->changes_files |= plan->fetches[i];
		if (plan->fetches[i] && !wanted->is_dir)
			totals_add(&plan->fetched, (struct totals){ 1, wanted->size });
	}
}

static bool writes_through(const struct update_sides *sides, const struct update_plan *plan,
			   const struct file *link)
{
	struct filelist local = filelist_below(sides->local, link->path),
			wanted = filelist_below(sides->wanted, link->path);
	bool writes = plan->actions[link - sides->local->items] == ACTION_REMOVE;
	for (size_t i = 0; i < local.count; i++)
		writes |= plan->actions[&local.items[i] - sides->local->items] >= ACTION_SET_MODE;
	for (size_t i = 0; i < wanted.count; i++)
		writes |= plan->fetches[&wanted.items[i] - sides->wanted->items];
	return writes;
}

/* A link may lead anywhere, also to another copy that the user has. Returns whether it cut any. */
static bool cut_links(const struct update_sides *sides, const struct update_plan *plan)
{
	bool any = false;
	for (size_t i = 0; i < sides->local->count; i++) {
		struct file *link = &sides->local->items[i];
		if (!link->is_dir || !link->symlinked || link->excluded ||
		    !writes_through(sides, plan, link))
			continue;
		struct filelist below = filelist_below(sides->local, link->path);
		for (size_t j = 0; j < below.count; j++)
			below.items[j].excluded = true;
		*link = (struct file){ link->path, .size = SIZE_UNKNOWN, .symlinked = true };
		any = true;
	}
	filelist_drop_excluded(sides->local);
	return any;
}

void update_plan(const struct update_sides *sides, struct update_plan *out)
{
	SCOPED(update_plan_release) struct update_plan deletions = { 0 };
	keep_deletions(sides, &deletions);
	plan_once(sides, out);
	if (cut_links(sides, out)) {
		update_plan_release(out);
		plan_once(sides, out);
	}
	out->kept_edits += deletions.kept_edits;
	for (size_t i = 0; i < deletions.conflicts.count; i++)
		strlist_add(&out->conflicts, deletions.conflicts.items[i]);
	strlist_sort(&out->conflicts);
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

#include "core/local/update_plan.h"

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

static bool has_file_above(const struct filelist *files, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		SCOPED(str_drop) char *dir = str_slice(path, (size_t)(slash - path));
		if (file_at(files, dir))
			return true;
	}
	return false;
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
	return mentions(sides->wanted, path) || mentions(&sides->baseline->files, path) ||
	       mentions(&sides->baseline->others, path) || has_file_above(sides->wanted, path);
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

static bool was_put_there(const struct baseline *baseline, const struct file *local,
			  likeness_fn *alike)
{
	const struct filelist *others = &baseline->others;
	for (size_t i = filelist_lower_bound(others, local->path);
	     i < others->count && str_equal(others->items[i].path, local->path); i++)
		if (alike(&others->items[i], local))
			return true;
	return alike(file_at(&baseline->files, local->path), local);
}

void update_spare_local(const struct update_sides *sides)
{
	for (size_t i = 0; i < sides->local->count; i++) {
		struct file *local = &sides->local->items[i];
		local->spared =
			local->hashed || !(same_size(file_at(sides->wanted, local->path), local) ||
					   (was_put_there(sides->baseline, local, same_size) &&
					    sieve_passes(sides->sieve, local->path, false)));
	}
}

void update_spare_wanted(const struct update_sides *sides)
{
	for (size_t i = 0; i < sides->wanted->count; i++) {
		struct file *wanted = &sides->wanted->items[i];
		const struct file *local =
			wanted->hashed ? NULL : file_at(sides->local, wanted->path);
		wanted->spared =
			!local ||
			!(same_size(local, wanted) ||
			  same_size(file_at(&sides->baseline->files, wanted->path), wanted));
	}
}

bool update_recognizes(const struct update_sides *sides, const struct file *local)
{
	return same_bytes(file_at(sides->wanted, local->path), local) ||
	       was_put_there(sides->baseline, local, same_bytes);
}

/* As in git, an edit stays if the version has nothing new to put in its place. */
static bool brings_nothing_new(const struct update_sides *sides, const struct file *wanted)
{
	const struct file *old = file_at(&sides->baseline->files, wanted->path);
	return !sides->force && same_bytes(old, wanted) && old->executable == wanted->executable &&
	       !filelist_find(&sides->baseline->others, wanted->path);
}

static enum action judge_file(const struct update_sides *sides, const struct file *local)
{
	const struct baseline *baseline = sides->baseline;
	const char *path = local->path;
	const struct file *wanted = file_at(sides->wanted, path);
	if (same_bytes(wanted, local)) {
		if (local->executable == wanted->executable || local->symlinked)
			return ACTION_KEEP;
		return brings_nothing_new(sides, wanted) ? ACTION_KEEP_EDIT : ACTION_SET_MODE;
	}
	if (wanted)
		return brings_nothing_new(sides, wanted) ? ACTION_KEEP_EDIT : ACTION_REPLACE;
	bool is_dropped = (file_at(&baseline->files, path) || file_at(&baseline->others, path)) &&
			  sieve_passes(sides->sieve, path, false);
	return is_dropped || needs_dir_at(sides->wanted, path) ||
			       has_file_above(sides->wanted, path)
		       ? ACTION_REMOVE
		       : ACTION_KEEP;
}

static enum action judge_dir(const struct update_sides *sides, const char *path)
{
	if (file_at(sides->wanted, path) || has_file_above(sides->wanted, path))
		return ACTION_REMOVE;
	bool is_dropped =
		!mentions(sides->wanted, path) && (mentions(&sides->baseline->files, path) ||
						   mentions(&sides->baseline->others, path));
	return is_dropped ? ACTION_REMOVE : ACTION_KEEP;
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
		/* dsver makes no links, so each is the user's, whatever it leads to. */
		if (action >= ACTION_REPLACE &&
		    (local->symlinked || !was_put_there(sides->baseline, local, same_bytes)))
			strlist_add(&plan->conflicts, local->path);
	}
	for (size_t i = 0; i < sides->wanted->count; i++) {
		const struct file *wanted = &sides->wanted->items[i],
				  *local = filelist_find(sides->local, wanted->path);
		plan->fetches[i] = !wanted->excluded &&
				   (!local || local->is_dir != wanted->is_dir ||
				    plan->actions[local - sides->local->items] == ACTION_REPLACE);
		plan->changes_files |= plan->fetches[i];
		if (plan->fetches[i] && !local && !sides->force && !sides->baseline->unfinished &&
		    file_at(&sides->baseline->files, wanted->path))
			strlist_add(&plan->restored, wanted->path);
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
	plan_once(sides, out);
	if (!cut_links(sides, out))
		return;
	update_plan_release(out);
	plan_once(sides, out);
}

void update_plan_release(struct update_plan *plan)
{
	free(plan->actions);
	free(plan->fetches);
	strlist_release(&plan->conflicts);
	strlist_release(&plan->restored);
	*plan = (struct update_plan){ 0 };
}

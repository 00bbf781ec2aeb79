#include "core/local/changes.h"

#include <unistd.h>

#include "base/path.h"

struct scanning {
	const struct changes_request *request;
	struct changes *changes;
	struct store *store;
};

static bool is_scratch(const char *name)
{
	return str_after(name, RECORDS_DIR "-") &&
	       (str_equal(name, UPDATE_DIR) || str_equal(name, UNFINISHED_MARK) ||
		str_after(name, LANDING_PREFIX) || str_after(name, KEPT_PREFIX));
}

static bool tracks_any_at(const struct filelist *base, const char *path)
{
	const struct file *file = filelist_find(base, path);
	struct filelist below = file ? (struct filelist){ 0 } : filelist_below(base, path);
	for (size_t i = 0; i < below.count; i++)
		if (!below.items[i].excluded)
			return true;
	return file && !file->excluded;
}

static bool can_read(struct store *store, const char *path)
{
	SCOPED(str_drop) char *full = store_key_url(store, path);
	return access(full, R_OK) == 0;
}

static bool leaves_out(void *arg, const char *path, bool is_dir, bool ignored)
{
	const struct scanning *scanning = arg;
	const struct changes_request *request = scanning->request;
	struct changes *changes = scanning->changes;
	if (str_equal(path_base(path), UNFINISHED_MARK) && !changes->unfinished)
		changes->unfinished = path_dir(path);
	if (is_scratch(path_base(path)) || ignore_leaves_out(&changes->excludes, path, is_dir))
		return true;
	if (request->concerns)
		return !request->concerns(request->arg, path, ignored) &&
		       (ignored || !can_read(scanning->store, path));
	if (!ignored)
		return false;
	bool is_tracked = tracks_any_at(request->base, path);
	if (!is_tracked)
		strlist_add(&changes->ignored, path);
	else if (!is_dir && !changes->tracked_ignored)
		changes->tracked_ignored = str_copy(path);
	return !is_tracked;
}

struct error *changes_scan(struct store *store, const struct store_info *top,
			   const struct changes_request *request, struct changes *out)
{
	struct scanning scanning = { request, out, store };
	if (top->kind == STORE_DIR)
		TRY(ignore_read_above(&out->rules, store_url(store)));
	if (request->excludes)
		ignore_add_excludes_in(&out->excludes, request->excludes, store,
				       unmatched_excludes(request->unmatched));
	return folder_scan(store, top,
			   &(struct folder_request){ request->placement, &out->rules, leaves_out,
						     &scanning, request->reads_all,
						     .takes_anything = !request->is_saved },
			   &out->folder);
}

void changes_release(struct changes *changes)
{
	folder_release(&changes->folder);
	ignore_release(&changes->rules);
	ignore_release(&changes->excludes);
	strlist_release(&changes->ignored);
	free(changes->tracked_ignored);
	free(changes->unfinished);
	*changes = (struct changes){ 0 };
}

bool changes_exclude(struct changes *changes, const struct file *file)
{
	return ignore_leaves_out(&changes->excludes, file->path, file->is_dir);
}

/* Of the directories, only the empty ones are listed in a version, so only those are compared. */
static void hide_dirs(struct filelist *local, const struct filelist *base)
{
	for (struct file *dir = local->items; dir < local->items + local->count; dir++) {
		if (!dir->is_dir)
			continue;
		const struct file *listed = filelist_find(base, dir->path);
		if (listed && listed->is_dir)
			dir->excluded = listed->excluded;
		else
			dir->excluded |= filelist_below(local, dir->path).count ||
					 filelist_below(base, dir->path).count;
	}
}

struct error *changes_visit(struct changes *changes, struct content *base, diff_fn *visit,
			    void *arg)
{
	hide_dirs(changes->folder.content->files, base->files);
	TRY(diff(base, changes->folder.content, visit, arg));
	folder_remember(&changes->folder);
	return NULL;
}

char *changes_find_unfinished_around(const char *path)
{
	SCOPED(str_drop) char *dir = str_copy(path);
	for (; strlen(dir) > 1; str_replace(&dir, path_dir(dir))) {
		SCOPED(str_drop) char *mark = path_join(dir, UNFINISHED_MARK);
		if (access(mark, F_OK) == 0)
			return TAKE(dir);
	}
	return NULL;
}

struct error *changes_mark_unfinished(struct store *folder)
{
	return store_touch(folder, UNFINISHED_MARK);
}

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
	       (str_equal(name, UPDATE_DIR) || str_equal(name, UNFINISHED_FILE) ||
		str_after(name, LANDING_PREFIX) || str_after(name, KEPT_PREFIX));
}

static bool tracks_any_at(const struct filelist *base, const char *path)
{
	return filelist_find(base, path) || filelist_below(base, path).count;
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
	if (str_equal(path_base(path), UNFINISHED_FILE) && !changes->unfinished)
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

/* A version lists only its empty directories, so no other directory is compared. */
static bool is_compared(const struct folder *folder, const struct content *base, const char *dir)
{
	const struct file *listed = filelist_find(content_whole(base), dir);
	if (listed && listed->is_dir)
		return filelist_find(base->files, dir);
	return strlist_find(&folder->thinned, dir) < 0 &&
	       !filelist_below(folder->content->files, dir).count &&
	       !filelist_below(content_whole(base), dir).count;
}

struct error *changes_visit(struct changes *changes, struct content *base, diff_fn *visit,
			    void *arg)
{
	struct filelist *local = changes->folder.content->files;
	SUBSET(compared, local);
	EACH_FILE (file, local)
		subset_set(&compared, file,
			   !file->is_dir || is_compared(&changes->folder, base, file->path));
	filelist_keep_only(local, &compared);
	TRY(diff(base, changes->folder.content, visit, arg));
	folder_remember(&changes->folder);
	return NULL;
}

char *changes_find_unfinished_around(const char *path)
{
	SCOPED(str_drop) char *dir = str_copy(path);
	for (; strlen(dir) > 1; str_replace(&dir, path_dir(dir)))
		if (path_exists(dir, UNFINISHED_FILE))
			return TAKE(dir);
	return NULL;
}

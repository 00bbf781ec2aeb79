#include "core/local/update_guess.h"

static bool is_in_doubt(const struct update_sides *sides, const struct scope *scope,
			const struct file *local)
{
	SCOPED(error_drop)
	struct error *unfit = *local->path ? filelist_check_path(local->path) : NULL;
	return !local->is_dir && !local->symlinked && local->size != SIZE_UNKNOWN && !unfit &&
	       !update_recognizes(sides, local) && scope_takes(scope, local);
}

/* Of the files in doubt, leaves those that the dataset has. */
static struct error *keep_stored(const struct filelist *local, const struct destination *to,
				 const struct subset *in_doubt, struct strlist *unknown)
{
	SCOPED(filelist_release) struct filelist asked = { 0 };
	filelist_pick(local, in_doubt, &asked);
	if (asked.count)
		TRY(to->drop_stored(to->arg, &asked, NULL));
	for (size_t i = 0; i < asked.count; i++) {
		subset_set(in_doubt, filelist_find(local, asked.items[i].path), false);
		strlist_add(unknown, asked.items[i].path);
	}
	return NULL;
}

struct error *update_guess(const struct update_sides *sides, struct content *local,
			   const struct destination *to, const struct scope *scope,
			   struct filelist *found, struct strlist *unknown)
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
			TRY(filelist_add_any(found, *file));
	filelist_sort(found);
	return NULL;
}

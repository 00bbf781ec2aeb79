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
				 bool *in_doubt, struct strlist *unknown)
{
	SCOPED(filelist_release) struct filelist asked = { 0 };
	for (size_t i = 0; i < local->count; i++)
		if (in_doubt[i])
			ARRAY_PUSH(&asked, local->items[i]);
	if (asked.count)
		TRY(to->drop_stored(to->arg, &asked, NULL));
	for (size_t i = 0; i < asked.count; i++) {
		in_doubt[filelist_find(local, asked.items[i].path) - local->items] = false;
		strlist_add(unknown, asked.items[i].path);
	}
	return NULL;
}

struct error *update_guess(const struct update_sides *sides, struct content *local,
			   const struct destination *to, const struct scope *scope,
			   struct filelist *found, struct strlist *unknown)
{
	struct filelist *files = local->files;
	SCOPED(memory_drop) bool *in_doubt = memory_zeroed(files->count, sizeof(bool));
	/* A lone .gitignore or .gitkeep is not worth a search of the history. */
	if (files->count == 1 && str_after(files->items[0].path, ".git") &&
	    !filelist_find(sides->wanted, files->items[0].path))
		return NULL;
	for (size_t i = 0; i < files->count; i++)
		in_doubt[i] = is_in_doubt(sides, scope, &files->items[i]);
	/* By size first, so that the user's own files, which may be huge, need not be read. */
	TRY(keep_stored(files, to, in_doubt, unknown));
	for (size_t i = 0; i < files->count; i++)
		files->items[i].spared = !in_doubt[i];
	TRY(content_hash_unspared(local));
	TRY(keep_stored(files, to, in_doubt, unknown));
	for (size_t i = 0; i < files->count; i++)
		if (in_doubt[i])
			TRY(filelist_add_any(found, files->items[i]));
	filelist_sort(found);
	return NULL;
}

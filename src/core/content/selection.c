#include "core/content/selection.h"

#include <fnmatch.h>

#include "base/path.h"

void selection_copy(const struct selection *from, struct selection *to)
{
	for (size_t i = 0; i < from->include.count; i++)
		strlist_add(&to->include, from->include.items[i]);
	for (size_t i = 0; i < from->exclude.count; i++)
		strlist_add(&to->exclude, from->exclude.items[i]);
}

void selection_release(struct selection *selection)
{
	strlist_release(&selection->include);
	strlist_release(&selection->exclude);
}

char *selection_glob(const char *typed)
{
	return path_tidy(typed + strspn(typed, "/"));
}

void sieve_start(struct sieve *sieve, const struct selection *selection)
{
	*sieve = (struct sieve){ 0 };
	for (size_t i = 0; i < selection->include.count; i++)
		strlist_take(&sieve->include, selection_glob(selection->include.items[i]));
	ignore_add_excludes(&sieve->exclude, &selection->exclude);
}

bool sieve_passes(struct sieve *sieve, const char *path, bool is_dir)
{
	bool included = !sieve->include.count;
	for (size_t i = 0; !included && i < sieve->include.count; i++)
		included = !fnmatch(sieve->include.items[i], path, FNM_LEADING_DIR);
	return included && !ignore_leaves_out(&sieve->exclude, path, is_dir);
}

void sieve_release(struct sieve *sieve)
{
	strlist_release(&sieve->include);
	ignore_release(&sieve->exclude);
}

struct error *content_select(struct content *content, const struct selection *selection,
			     const char *name)
{
	if (!selection_is_given(selection))
		return NULL;
	SCOPED(sieve_release) struct sieve sieve;
	sieve_start(&sieve, selection);
	bool any = !content->files->count && !selection->include.count;
	for (size_t i = 0; i < content->files->count; i++) {
		struct file *file = &content->files->items[i];
		file->excluded =
			!sieve_passes(&sieve, content->tree ? file->path : name, file->is_dir);
		any |= !file->excluded;
	}
	return any ? NULL
		   : error_new(ERR_FAILED, "no file in %s %s",
			       content->version ? content->version->name : content->label,
			       selection->exclude.count ? "is left by --exclude"
							: "matches --include");
}

#include "core/local/tighten.h"

#include <errno.h>
#include <unistd.h>

#include "base/path.h"

unsigned tighten_mask(const char *path, const struct stat *old, unsigned withheld)
{
	SCOPED(str_drop) char *dir = path_dir(path);
	struct stat parent;
	/* Whoever has given the old file to one group alone has chosen, like a setgid directory. */
	bool chosen = (old->st_gid != getegid() && !(old->st_mode & 007)) ||
		      (stat(dir, &parent) == 0 && parent.st_mode & S_ISGID);
	return store_withheld_if(store_withheld_in_group(withheld, old->st_gid), chosen);
}

static void plan_entry(const struct update_sides *sides, const struct file *local, unsigned wanted,
		       unsigned before, struct filelist *out)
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

static void plan_dir(const struct update_sides *sides, const struct file *dir, struct filelist *out)
{
	unsigned wanted = withheld_by_dir(sides->wanted, dir->path);
	if (wanted)
		plan_entry(sides, dir, wanted, withheld_by_dir(sides->base, dir->path), out);
}

void tighten_plan(const struct update_sides *sides, const struct update_plan *plan,
		  struct filelist *out)
{
	plan_dir(sides, &(struct file){ "" }, out);
	for (size_t i = 0; i < sides->local->count; i++) {
		const struct file *local = &sides->local->items[i];
		if (plan->actions[i] >= ACTION_REPLACE)
			continue;
		if (local->is_dir) {
			plan_dir(sides, local, out);
			continue;
		}
		const struct file *wanted = filelist_find(sides->wanted, local->path);
		if (!wanted || !wanted->withheld)
			continue;
		const struct file *before = filelist_find(sides->base, local->path);
		plan_entry(sides, local, wanted->withheld, before ? before->withheld : 0, out);
	}
}

struct error *tighten_apply(const struct filelist *entries, const char *folder)
{
	for (size_t i = 0; i < entries->count; i++) {
		SCOPED(str_drop) char *path = path_join(folder, entries->items[i].path);
		struct stat old;
		if (lstat(path, &old) != 0 || S_ISLNK(old.st_mode))
			continue;
		unsigned mask = tighten_mask(path, &old, entries->items[i].withheld);
		if (old.st_mode & mask && chmod(path, old.st_mode & 07777 & ~mask) != 0)
			return error_errno(errno, "cannot make %s as private as the version has it",
					   path);
	}
	return NULL;
}

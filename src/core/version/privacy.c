#include "core/version/privacy.h"

#include "base/path.h"

struct walk {
	const char *payload;
	struct filelist *files;
};

static struct error *note_stored(const char *name, const struct store_info *info, void *arg)
{
	const struct walk *walk = arg;
	const char *path = info->withheld ? path_below(name, walk->payload) : NULL;
	struct file *file = path ? filelist_find(walk->files, path) : NULL;
	if (path && info->kind == STORE_DIR)
		filelist_withhold_below(walk->files, path, info->withheld);
	if (file && file->is_dir)
		file_withhold_by_dir(file, info->withheld);
	else if (file)
		file->withheld |= info->withheld;
	return NULL;
}

static struct error *find_withheld(struct store *store, const char *key, unsigned *out)
{
	struct store_info info = { 0 };
	if (store_traits(store)->permissions)
		TRY(error_ignore(store_stat(store, key, &info), ERR_NOT_FOUND));
	*out = info.withheld;
	return NULL;
}

struct error *privacy_of_version(struct dataset *dataset, struct version *version)
{
	struct filelist *files = &version->files;
	unsigned withheld;
	if (version->archive) {
		/* One private file closes a whole archive, and that says nothing of the others. */
		TRY(find_withheld(version->archive, "", &withheld));
		filelist_withhold_below(files, "", withheld & ~filelist_withheld(files));
		return NULL;
	}
	TRY(find_withheld(dataset->store, version->name, &withheld));
	filelist_withhold_below(files, "", withheld);
	/* A foreign version's list was made from the store, and has all this already. */
	if (!version->manifest || !store_traits(dataset->store)->permissions)
		return NULL;
	/* What we may not list we cannot read either, and may not have been asked for. */
	return error_ignore(store_walk(dataset->store, version->name, note_stored,
				       &(struct walk){ dataset->name, files }),
			    ERR_DENIED);
}

struct error *privacy_on_leaving(struct dataset *dataset, struct version *version)
{
	unsigned withheld;
	TRY(privacy_of_version(dataset, version));
	TRY(find_withheld(dataset->store, "", &withheld));
	filelist_withhold_below(&version->files, "", withheld);
	return NULL;
}

/* The manifest was made under the same umask as the folder. */
struct error *privacy_is_closed(struct dataset *dataset, const struct version *version, bool *out)
{
	SCOPED(str_drop) char *key = dataset_outcome_key(version->name);
	unsigned by_folder, by_manifest = 0;
	TRY(find_withheld(dataset->store, version->name, &by_folder));
	if (by_folder)
		TRY(find_withheld(dataset->store, key, &by_manifest));
	*out = by_folder & ~by_manifest;
	return NULL;
}

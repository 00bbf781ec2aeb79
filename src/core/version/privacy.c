#include "core/version/privacy.h"

#include "base/path.h"

struct walk {
	const char *payload;
	struct filelist *files;
	bool chosen; /* the version's folder passes its group on */
	bool is_shared_by_acl;
};

/*
 * If an ACL keeps the group out of the whole dataset, the group's bits within it give nothing away.
 * They are the mask of an inherited ACL, and without them the users that it names would be shut
 * out.
 */
static struct store_info discount_acl(struct store_info info, bool is_shared_by_acl)
{
	if (is_shared_by_acl && info.acl_bars_group && !info.symlinked)
		info.withheld = store_withheld_in_group(007, info.group);
	return info;
}

struct error *privacy_stat_within(struct dataset *dataset, const char *key, struct store_info *out)
{
	struct store_info top = { 0 };
	TRY(store_stat(dataset->store, key, out));
	if (out->acl_bars_group)
		TRY(store_stat(dataset->store, "", &top));
	*out = discount_acl(*out, top.acl_bars_group);
	return NULL;
}

/* Where no directory has chosen a group, dsver itself closes what is for one group alone. */
static unsigned added_by_store(unsigned recorded, const struct store_info *info, bool chosen)
{
	return recorded == WITHHELD_UNLESS_CHOSEN && !chosen ? 0 : info->withheld;
}

static struct error *note_stored(const char *name, const struct store_info *stored, void *arg)
{
	const struct walk *walk = arg;
	const struct store_info within = discount_acl(*stored, walk->is_shared_by_acl),
				*info = &within;
	const char *path = info->withheld ? path_below(name, walk->payload) : NULL;
	const struct file *found = path ? filelist_find(walk->files, path) : NULL;
	struct file *file = found ? &walk->files->items[found - walk->files->items] : NULL;
	struct filelist below = { 0 };
	if (path && info->kind == STORE_DIR)
		below = filelist_below(walk->files, path);
	for (size_t i = 0; i < below.count; i++)
		file_withhold_by_dir(&below.items[i], added_by_store(below.items[i].dir_withheld,
								     info, walk->chosen));
	if (file && file->is_dir)
		file_withhold_by_dir(file, added_by_store(file->dir_withheld, info, walk->chosen));
	else if (file)
		file->withheld |= (uint8_t)added_by_store(file->withheld, info, walk->chosen);
	return NULL;
}

static struct error *look_at(struct store *store, const char *key, struct store_info *out)
{
	*out = (struct store_info){ 0 };
	return store_traits(store)->permissions
		       ? error_ignore(store_stat(store, key, out), ERR_NOT_FOUND)
		       : NULL;
}

/* A list says only that a file is for its group. The manifest or archive belongs to that group. */
static struct error *note_group(struct store *store, const char *key, struct filelist *files)
{
	struct store_info info;
	if (!store_traits(store)->local || !filelist_withheld(files))
		return NULL;
	TRY(look_at(store, key, &info));
	for (struct file *file = files->items; file < files->items + files->count; file++) {
		file->withheld = store_withheld_in_group(file->withheld, info.group);
		file->dir_withheld = store_withheld_in_group(file->dir_withheld, info.group);
	}
	return NULL;
}

/* One private file closes a whole archive, and that says nothing of the other files. */
static struct error *note_archive(struct store *archive, struct filelist *files)
{
	struct store_info info;
	TRY(note_group(archive, "", files));
	TRY(look_at(archive, "", &info));
	filelist_withhold_below(
		files, "", info.withheld & ~store_withheld_if(filelist_withheld(files), false));
	return NULL;
}

struct error *privacy_of_version(struct dataset *dataset, struct version *version)
{
	struct filelist *files = &version->files;
	if (version->archive)
		return note_archive(version->archive, files);
	struct store_info folder, top = { 0 };
	SCOPED(str_drop) char *manifest = dataset_outcome_key(version->name);
	if (version->manifest)
		TRY(note_group(dataset->store, manifest, files));
	TRY(look_at(dataset->store, version->name, &folder));
	if (folder.acl_bars_group)
		TRY(look_at(dataset->store, "", &top));
	filelist_withhold_below(files, "", discount_acl(folder, top.acl_bars_group).withheld);
	/* A foreign version's list was made from the store, and so has the permissions already. */
	if (!version->manifest || !store_traits(dataset->store)->permissions)
		return NULL;
	/* A folder that we may not list is unreadable too, and the user may not want its files. */
	return error_ignore(store_walk(dataset->store, version->name, note_stored,
				       &(struct walk){ dataset->name, files, folder.passes_group_on,
						       top.acl_bars_group }),
			    ERR_DENIED);
}

struct error *privacy_on_leaving(struct dataset *dataset, struct version *version)
{
	struct store_info top;
	TRY(privacy_of_version(dataset, version));
	TRY(look_at(dataset->store, "", &top));
	filelist_withhold_below(&version->files, "", top.withheld);
	return NULL;
}

/* The manifest and the folder were made under one umask, so a stricter folder was closed later. */
struct error *privacy_is_closed(struct dataset *dataset, const struct version *version, bool *out)
{
	SCOPED(str_drop) char *key = dataset_outcome_key(version->name);
	struct store_info folder, manifest = { 0 };
	TRY(look_at(dataset->store, version->name, &folder));
	if (folder.withheld)
		TRY(look_at(dataset->store, key, &manifest));
	*out = folder.withheld & ~manifest.withheld;
	return NULL;
}

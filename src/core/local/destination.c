#include "core/local/destination.h"

#include <errno.h>
#include <fts.h>
#include <pwd.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/path.h"
#include "base/portable.h"
#include "core/dataset/discover.h"
#include "core/dataset/scan.h"
#include "core/job/job.h"
#include "core/local/baseline.h"
#include "core/local/changes.h"
#include "core/local/stage.h"
#include "core/read/holdings.h"

#define ELSEWHERE "name another destination"

DEFINE_DROP(fts_drop, FTS, fts_close)

void target_release(struct target *target)
{
	free(target->path);
	store_drop(&target->store);
	strlist_release(&target->old_entries);
}

static void aim_at(struct target *target, const char *path)
{
	str_replace(&target->path, path_real(path));
	target->exists = stat(target->path, &target->old) == 0;
}

static struct error *list_old_entries(struct target *target)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	TRY(store_list_names(target->store, "", &names));
	for (size_t i = 0; i < names.count; i++)
		if (!str_equal(names.items[i], UPDATE_DIR) || !stage_is_left_in(target->path))
			strlist_add(&target->old_entries, names.items[i]);
	return NULL;
}

struct error *destination_find(const struct destination *to, bool tree, struct target *target)
{
	SCOPED(str_drop) char *path = NULL;
	TRY(error_recast(path_absolute(to->path ? to->path : to->name, &path), ERR_NOT_FOUND,
			 ERR_FAILED));
	aim_at(target, path);
	target->is_unnamed = !to->path;
	if (!tree && to->path && target->exists && S_ISDIR(target->old.st_mode)) {
		str_replace(&path, path_join(path, to->name));
		aim_at(target, path);
		target->is_unnamed = true;
	}
	TRY(store_connect(target->path, &target->store));
	return target->exists && S_ISDIR(target->old.st_mode) ? list_old_entries(target) : NULL;
}

static bool holds(const struct target *target, const char *dir)
{
	SCOPED(str_drop) char *real = dir ? realpath(dir, NULL) : NULL;
	return real && path_below(real, target->path);
}

bool target_holds_cwd(const struct target *target)
{
	return holds(target, ".");
}

static struct error *in_the_way(const struct target *target, const char *why, const char *hint)
{
	return error_hint(error_new(ERR_CONFLICT, "cannot load to %s: %s", target->path, why), "%s",
			  hint);
}

static struct error *not_ours_to_replace(const struct target *target, const char *path,
					 const char *what)
{
	SCOPED(str_drop) char *why = str_format("%s is %s", path, what);
	return in_the_way(target, why, ELSEWHERE "; not even --force replaces that");
}

/* Are these files all in the version that is being loaded, or else in some other? */
static struct error *are_stored(const struct destination *to, struct content *content,
				struct filelist *files, bool *out)
{
	TRY(holdings_drop_found(content, files));
	if (files->count && to->drop_stored)
		TRY(to->drop_stored(to->arg, files, NULL));
	*out = !files->count;
	return NULL;
}

/* A file that is as dsver loaded it is not the user's work, even if its version is gone. */
static bool was_loaded(const struct target *target, const struct destination *to, struct hash hash)
{
	SCOPED(baseline_release) struct baseline baseline = { 0 };
	SCOPED(str_drop) char *dataset = NULL, *location = NULL;
	if (to->dataset_id && baseline_find_loaded(target->path, &dataset, &location))
		baseline_read((struct baseline_name){ target->path, dataset }, &baseline);
	return baseline.as_loaded && baseline.files.count && !baseline.tree &&
	       hash_equal(baseline.files.items[0].hash, hash);
}

/* A file that the user never named may be their work, which happens to have the dataset's name. */
static struct error *check_default_file(struct target *target, const struct destination *to,
					struct content *content)
{
	SCOPED(content_drop) struct content *old = NULL;
	struct store_info info;
	TRY(store_stat(target->store, "", &info));
	TRY(content_of_source(target->store, &info, (struct placement){ 0 },
			      (struct scan_review){ 0 }, &old));
	TRY(content_hash_all(old));
	bool replaceable = was_loaded(target, to, old->files->items[0].hash);
	if (!replaceable)
		TRY(are_stored(to, content, old->files, &replaceable));
	target->must_be_unchanged = true;
	return replaceable
		       ? NULL
		       : in_the_way(
				 target, "the file that is there has bytes that no version has",
				 "--force replaces it, and so does naming the file itself as DEST");
}

struct error *target_check_unchanged(const struct target *target)
{
	struct stat now;
	if (!target->must_be_unchanged || stat(target->path, &now) != 0 ||
	    (target->exists && now.st_size == target->old.st_size &&
	     now.st_mtim.tv_sec == target->old.st_mtim.tv_sec &&
	     now.st_mtim.tv_nsec == target->old.st_mtim.tv_nsec))
		return NULL;
	return in_the_way(target, "it was written to meanwhile", "--force replaces it");
}

static bool brings(const struct content *content, const char *path)
{
	SCOPED(str_drop) char *head = path_join(path, "HEAD");
	return filelist_find(content->files, path) || filelist_find(content->files, head);
}

/* A repository's history is all in its objects. A linked worktree has only a .git file. */
static struct error *list_history(const struct target *target, const char *within,
				  struct filelist *out)
{
	struct store_info info;
	TRY(store_stat(target->store, within, &info));
	SCOPED(str_drop) char *key = path_join(within, info.kind == STORE_DIR ? "objects" : "");
	TRY(scan_files(out, target->store, key, &info, key));
	SUBSET(files, out);
	EACH_FILE (file, out)
		subset_set(&files, file, !file->is_dir);
	filelist_keep_only(out, &files);
	SCOPED(content_drop)
	struct content *content = content_of_place((struct place){ target->store, "" }, out, true);
	return info.kind == STORE_DIR ? NULL : content_hash_all(content);
}

/* A repository may go only if the version has a .git in its place, and no commit would be lost. */
static struct error *check_repository(const struct target *target, const struct destination *to,
				      struct content *content, const char *path)
{
	const char *within = path_below(path, target->path);
	SCOPED(filelist_release) struct filelist files = { 0 };
	bool own = content->tree && brings(content, within);
	if (own) {
		TRY(list_history(target, within, &files));
		TRY(are_stored(to, content, &files, &own));
	}
	return own ? NULL
		   : not_ours_to_replace(target, path,
					 "a git repository that the dataset does not have");
}

bool destination_is_repository(const char *dir)
{
	return path_exists(dir, "HEAD") && path_exists(dir, "objects") && path_exists(dir, "refs");
}

static struct error *check_outside_repository(const struct target *target)
{
	SCOPED(str_drop) char *dir = path_dir(target->path);
	for (; strlen(dir) > 1; str_replace(&dir, path_dir(dir)))
		if (destination_is_repository(dir))
			return not_ours_to_replace(target, dir, "a git repository");
	return NULL;
}

static struct error *check_entry(const struct target *target, const struct destination *to,
				 struct content *content, const FTSENT *entry)
{
	const char *path = entry->fts_path, *name = path_base(path);
	if (str_equal(name, ".git") ||
	    (entry->fts_info == FTS_D && destination_is_repository(path)))
		return check_repository(target, to, content, path);
	SCOPED(str_drop) char *version = name_leading(name);
	if (version && str_equal(name + strlen(version), ARCHIVE_SUFFIX) &&
	    !brings(content, path_below(path, target->path)))
		return not_ours_to_replace(target, path, "the archive of a version");
	return NULL;
}

static struct error *check_entries(const struct target *target, const struct destination *to,
				   struct content *content)
{
	SCOPED(fts_drop)
	FTS *tree = fts_open((char *[]){ target->path, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	if (!tree)
		return error_errno(errno, "cannot list %s", target->path);
	for (const FTSENT *entry; errno = 0, entry = fts_read(tree);) {
		TRY(interrupt_check());
		if (entry->fts_info != FTS_DP)
			TRY(check_entry(target, to, content, entry));
	}
	return errno ? error_errno(errno, "cannot list %s", target->path) : NULL;
}

static struct error *is_a_dataset(const struct target *target, const char *dataset)
{
	SCOPED(str_drop) char *why = str_format("%s is a dataset", dataset);
	return in_the_way(target, why, ELSEWHERE "; 'dsver copy' adds to a dataset");
}

/* Looks for every obstacle first, so that a load never fails after it has deleted something. */
static struct error *check_full_dir(const struct target *target, const struct destination *to,
				    struct content *content)
{
	const struct passwd *user = getpwuid(geteuid());
	SCOPED(str_drop) char *dataset = NULL;
	if (target_holds_cwd(target))
		return in_the_way(target, "that would replace the current directory", ELSEWHERE);
	if (holds(target, str_env("HOME")) || (user && holds(target, user->pw_dir)))
		return in_the_way(target, "that would replace the home directory", ELSEWHERE);
	if (!to->force)
		return in_the_way(target, "the directory is not empty",
				  "--update fetches only what differs, and keeps your own changes");
	TRY(error_wrap(store_check_removable(target->store, ""), "cannot load to %s",
		       target->path));
	TRY(check_outside_repository(target));
	TRY(discover_within(target->store, &dataset));
	return dataset ? is_a_dataset(target, dataset) : check_entries(target, to, content);
}

struct error *destination_find_safe(const struct destination *to, bool tree, struct target *out)
{
	TRY(destination_find(to, tree, out));
	if (to->dataset &&
	    (store_contains(to->dataset, out->store) || store_contains(out->store, to->dataset)))
		return in_the_way(out, "the dataset itself is there", ELSEWHERE);
	/* A job lies within a dataset, but is meant to be written to. */
	SCOPED(str_drop)
	char *dataset = job_is_location(out->path)
				? NULL
				: discover_around(out->store, out->old_entries.count > 0);
	return dataset ? is_a_dataset(out, dataset) : NULL;
}

struct error *destination_choose(const struct destination *to, struct content *content,
				 struct target *out)
{
	TRY(destination_find_safe(to, content->tree, out));
	if (out->old_entries.count)
		return check_full_dir(out, to, content);
	out->must_be_unchanged = out->is_unnamed && !to->force && !out->exists;
	if (!out->exists || S_ISDIR(out->old.st_mode))
		return NULL;
	bool is_file = S_ISREG(out->old.st_mode);
	if (content->tree && !(to->force && is_file))
		return in_the_way(out, "it is not a directory", "--force replaces a file");
	return is_file && out->is_unnamed && !to->force ? check_default_file(out, to, content)
							: NULL;
}

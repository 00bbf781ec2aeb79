#include "core/local/update_apply.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/access.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "base/portable.h"
#include "base/report.h"
#include "core/content/transfer.h"
#include "core/local/gather.h"
#include "core/local/load.h"
#include "core/local/sqlite.h"

/* Files in order of their size, and then of their hash. */
struct by_bytes {
	const struct file **items;
	size_t count, capacity;
};

static void by_bytes_release(struct by_bytes *files)
{
	free(files->items);
}

static int compare_sizes(const void *a, const void *b)
{
	const struct file *one = *(const struct file *const *)a,
			  *other = *(const struct file *const *)b;
	return (one->size > other->size) - (one->size < other->size);
}

static int compare_bytes(const void *a, const void *b)
{
	const struct file *one = *(const struct file *const *)a,
			  *other = *(const struct file *const *)b;
	int order = compare_sizes(a, b);
	return order ? order : memcmp(&one->hash, &other->hash, sizeof(one->hash));
}

static void sort_hashed(const struct filelist *files, const struct subset *chosen,
			struct by_bytes *out)
{
	EACH_FILE (file, files)
		if (file->hashed && subset_has(chosen, file))
			ARRAY_PUSH(out, file);
	ARRAY_SORT(out, compare_bytes);
}

static const struct file *find(const struct by_bytes *files, const struct file *like,
			       int (*compare)(const void *, const void *))
{
	const struct file **found = files->count ? bsearch(&like, files->items, files->count,
							   sizeof(struct file *), compare)
						 : NULL;
	return found ? *found : NULL;
}

struct reusing {
	struct content *folder;
	const struct by_bytes *local;
	const struct filelist *version;
	const struct subset *left;
	struct store *staged;
};

/* The copy is checked as it is made, and a file that has changed meanwhile is fetched after all. */
static struct error *copy_if_held(size_t index, void *arg)
{
	const struct reusing *reusing = arg;
	const struct file *wanted = &reusing->version->items[index];
	const struct file *held =
		subset_has(reusing->left, wanted) && wanted->hashed && wanted->size
			? find(reusing->local, wanted, compare_bytes)
			: NULL;
	if (!held)
		return NULL;
	struct file copy = *held;
	copy.executable = wanted->executable;
	copy.withheld = wanted->withheld;
	struct error *err = transfer_send(&(struct transfer){ reusing->staged, .exported = true },
					  wanted->path, reusing->folder, &copy, NULL);
	subset_set(reusing->left, wanted, err != NULL);
	return error_ignore(err, ERR_CHANGED, ERR_DENIED);
}

static struct error *hash_candidates(struct content *folder, const struct filelist *version,
				     const struct subset *left)
{
	SCOPED(by_bytes_release) struct by_bytes needed = { 0 };
	SUBSET(candidates, folder->files);
	sort_hashed(version, left, &needed);
	EACH_FILE (file, folder->files)
		subset_set(&candidates, file, file->size && find(&needed, file, compare_sizes));
	return error_ignore(content_hash_some(folder, &candidates), ERR_CHANGED, ERR_DENIED);
}

/* Copies the files in `left` that the folder has under any name, and takes them out of `left`. */
static struct error *reuse(struct content *folder, const struct filelist *version,
			   const struct subset *left, struct store *staged)
{
	SCOPED(by_bytes_release) struct by_bytes local = { 0 };
	TRY(hash_candidates(folder, version, left));
	sort_hashed(folder->files, NULL, &local);
	return pool_for(version->count, store_traits(staged)->width, copy_if_held,
			&(struct reusing){ folder, &local, version, left, staged });
}

struct error *update_fetch(const struct update_sides *sides, struct update_plan *plan,
			   struct content *folder, struct content *version, struct stage *stage)
{
	struct store *staged = stage->payload;
	struct place place = { staged, "" };
	SCOPED(filelist_release) struct filelist fetched = { 0 };
	SUBSET(left, version->files);
	EACH_FILE (file, version->files)
		subset_set(&left, file, update_fetches(sides, plan, file->path));
	filelist_pick(version->files, &left, &fetched);
	TRY(store_make_dir(staged, "", false));
	TRY(tree_make_dirs(place, &fetched, content_whole(version)));
	TRY(reuse(folder, version->files, &left, staged));
	plan->fetched = (struct totals){ 0 };
	EACH_FILE (file, version->files)
		if (content_wants(&left, file))
			totals_add(&plan->fetched, (struct totals){ 1, file->size });
	TRY(gather(version, &left, stage, false));
	TRY(tree_check_names(place, &fetched));
	return interrupt_check();
}

void update_drop_moved(const struct filelist *wanted, struct update_plan *plan)
{
	SCOPED(by_bytes_release) struct by_bytes held = { 0 };
	SUBSET(lost, &plan->doomed);
	if (plan->doomed.count)
		sort_hashed(wanted, NULL, &held);
	EACH_FILE (file, &plan->doomed)
		subset_set(&lost, file, !find(&held, file, compare_bytes));
	filelist_keep_only(&plan->doomed, &lost);
}

struct database {
	const struct update_sides *sides;
	const struct update_plan *plan;
	const char *path;
};

/* Will the journal be replaced by the version's, or be removed? */
static bool is_updated_too(void *arg, const char *suffix)
{
	const struct database *database = arg;
	SCOPED(str_drop) char *path = str_format("%s%s", database->path, suffix);
	enum action action = update_action(database->sides, database->plan, path);
	return filelist_find(database->sides->wanted, path) ? action != ACTION_KEEP_EDIT
							    : action == ACTION_REMOVE;
}

struct error *update_check_databases(const struct update_sides *sides,
				     const struct update_plan *plan, const struct folder *folder,
				     const char *staged)
{
	for (size_t i = 0; i < folder->journaled.count; i++) {
		struct database database = { sides, plan, folder->journaled.items[i] };
		struct sqlite_company company = { is_updated_too, &database };
		SCOPED(str_drop)
		char *path = path_join(folder->path, database.path),
		     *fetched = path_join(staged, database.path);
		/* A commit in a journal is an edit, which --force undoes and a removal loses. */
		bool loses_edit =
			sides->force ? filelist_find(sides->wanted, database.path) != NULL
				     : update_action(sides, plan, database.path) == ACTION_REMOVE;
		if (update_fetches(sides, plan, database.path))
			TRY(sqlite_check_replaced(path, fetched, company));
		else if (loses_edit)
			TRY(sqlite_check_settled(path, company));
	}
	return NULL;
}

struct error *update_check_unchanged(const struct update_sides *sides,
				     const struct update_plan *plan, struct store *folder)
{
	for (size_t i = 0; !sides->force && i < sides->local->count; i++) {
		const struct file *local = &sides->local->items[i];
		struct store_info now = { .signature = local->signature };
		if (!local->is_dir && plan->actions[i] >= ACTION_REPLACE)
			TRY(error_ignore(store_stat(folder, local->path, &now), ERR_NOT_FOUND));
		if (now.signature != local->signature)
			return error_new(ERR_CONFLICT,
					 "cannot update %s: %s was written to meanwhile",
					 store_url(folder), local->path);
	}
	return NULL;
}

struct error *update_tighten(const struct filelist *entries, const char *folder)
{
	EACH_FILE (entry, entries) {
		SCOPED(str_drop) char *path = path_join(folder, entry->path);
		struct stat old;
		if (lstat(path, &old) != 0 || S_ISLNK(old.st_mode))
			continue;
		unsigned mask = load_privacy_mask(path, &old, entry->withheld);
		if (old.st_mode & mask && chmod(path, old.st_mode & 07777 & ~mask) != 0)
			return error_errno(errno, "cannot make %s as private as the version has it",
					   path);
	}
	return NULL;
}

static struct error *set_executable(const char *path, bool executable)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return load_cannot("find", path);
	mode_t mode = status.st_mode & 0666;
	return chmod(path, executable ? mode | 0100 | (mode >> 2 & 0111) : mode)
		       ? load_cannot("change the mode of", path)
		       : NULL;
}

/* Goes backwards, so that a directory is removed after all that it holds. */
static struct error *clear_the_way(const struct update_sides *sides, const struct update_plan *plan,
				   const char *folder)
{
	for (size_t i = sides->local->count; i--;) {
		const struct file *local = &sides->local->items[i];
		if (plan->actions[i] != ACTION_SET_MODE && plan->actions[i] != ACTION_REMOVE)
			continue;
		SCOPED(str_drop) char *path = path_join(folder, local->path);
		if (plan->actions[i] == ACTION_SET_MODE)
			TRY(set_executable(path, !local->executable));
		else if (local->is_dir)
			rmdir(path);
		else if (unlink(path) != 0 && errno != ENOENT)
			return load_cannot("remove", path);
	}
	return NULL;
}

struct mover {
	const char *folder, *staged;
	char *real_dir; /* the last directory that proved to exist, and to be no link */
	char *moved;	/* the last path that was moved, with all below it */
};

static void mover_release(struct mover *mover)
{
	free(mover->real_dir);
	free(mover->moved);
}

/* What to move for `path`: the first of its directories that the folder lacks, or else the file. */
static char *first_missing(struct mover *mover, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		SCOPED(str_drop) char *dir = str_slice(path, (size_t)(slash - path));
		if (mover->real_dir && path_below(mover->real_dir, dir))
			continue;
		SCOPED(str_drop) char *full = path_join(mover->folder, dir);
		struct stat status;
		if (lstat(full, &status) != 0 || !S_ISDIR(status.st_mode))
			return TAKE(dir);
		str_replace(&mover->real_dir, TAKE(dir));
	}
	return str_copy(path);
}

/* `old` is the local file that may be replaced, or NULL. Nothing else is ever replaced. */
static struct error *move_in(struct mover *mover, const char *path, const struct file *old)
{
	if (mover->moved && path_below(path, mover->moved))
		return NULL;
	str_replace(&mover->moved, first_missing(mover, path));
	SCOPED(str_drop)
	char *from = path_join(mover->staged, mover->moved),
	     *to = path_join(mover->folder, mover->moved);
	struct stat status;
	bool replaces = old && str_equal(mover->moved, path);
	/* A file that the user has made private stays private. */
	if (replaces && old->withheld && stat(from, &status) == 0)
		chmod(from, status.st_mode & 0777 & ~load_privacy_mask(to, &status, old->withheld));
	return (replaces ? rename(from, to) : portable_rename_new(from, to))
		       ? load_cannot("put the data at", to)
		       : NULL;
}

/* Moves the user's files into a new private directory beside the folder, and says where. */
static struct error *set_aside(const char *folder, const struct strlist *paths)
{
	if (!paths->count)
		return NULL;
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *parent = path_dir(folder);
	bool goes_beside = !access_is_mount(folder) && access(parent, W_OK) == 0;
	SCOPED(str_drop)
	char *name = str_format(KEPT_PREFIX "%s", token),
	     *dir = path_join(goes_beside ? parent : folder, name);
	SCOPED(store_drop) struct store *kept = NULL;
	TRY(store_connect(dir, &kept));
	TRY(store_make_private_dir(kept, "", WITHHELD_FROM_ALL));
	/* Git may have ignored the folder, for its size or for the secrets in it. */
	TRY(store_put(kept, ".gitignore", "*\n", 2, WRITE_REPLACE));
	SCOPED(str_drop) char *names = update_list_paths(paths);
	report_warning("files of yours were in the way, and are now in %s: %s", dir, names);
	for (size_t i = 0; i < paths->count; i++) {
		SCOPED(str_drop)
		char *key = path_join(path_base(folder), paths->items[i]), *above = path_dir(key),
		     *from = path_join(folder, paths->items[i]), *to = path_join(dir, key);
		TRY(store_make_dir(kept, above, false));
		if (rename(from, to) != 0 && errno != ENOENT)
			return load_cannot("move away", from);
	}
	return NULL;
}

struct error *update_apply(const struct update_sides *sides, const struct update_plan *plan,
			   const char *folder, const char *staged)
{
	SCOPED(mover_release) struct mover mover = { folder, staged };
	TRY(set_aside(folder, &plan->added));
	TRY(clear_the_way(sides, plan, folder));
	for (size_t i = 0; i < sides->wanted->count; i++) {
		const char *path = sides->wanted->items[i].path;
		if (!plan->fetches[i])
			continue;
		bool replaces = update_action(sides, plan, path) == ACTION_REPLACE;
		TRY(move_in(&mover, path, replaces ? filelist_find(sides->local, path) : NULL));
	}
	return NULL;
}

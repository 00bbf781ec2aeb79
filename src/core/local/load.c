#include "core/local/load.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/access.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "base/portable.h"
#include "core/content/serialize.h"
#include "core/content/transfer.h"
#include "core/local/baseline.h"
#include "core/local/changes.h"
#include "core/local/gather.h"
#include "core/local/salvage.h"
#include "core/local/sqlite.h"

static struct error *read_into(struct content *content, const struct file *file, void *sink)
{
	return content_read(content, file, sink);
}

struct error *load_to_sink(struct content *content, int64_t modified, struct sink *to)
{
	content_announce(content, "loading");
	if (!content->tree)
		return content_each(content, NULL, 1, read_into, to);
	SCOPED(tar_drop) struct tar_writer *tar = NULL;
	TRY(tar_open(to, false, &tar));
	TRY(serialize_as_tar(content, tar, "", modified));
	return tar_finish(tar);
}

static struct error *write_file(struct content *content, const struct file *file, void *store)
{
	return transfer_send(&(struct transfer){ store, .exported = true }, file->path, content,
			     file, NULL);
}

struct error *load_to_store(struct content *content, struct store *store)
{
	struct place place = { store, "" };
	if (content->tree)
		TRY(tree_make_dirs(place, content->files, content_whole(content)));
	content_announce(content, "loading");
	TRY(content_each(content, NULL, store_traits(store)->width, write_file, store));
	if (content->tree)
		TRY(tree_check_names(place, content->files));
	return interrupt_check();
}

unsigned load_withheld_at_top(const struct content *content)
{
	const struct filelist *files = content_whole(content);
	unsigned withheld = files->count ? WITHHELD_FROM_ALL : 0;
	EACH_FILE (file, files)
		withheld &= content->tree ? file->dir_withheld : file->withheld;
	return withheld;
}

/* A network file system may report a failed write only when the file is closed. */
static struct error *close_written(int fd, const char *path, struct error *err)
{
	return close(fd) == 0 ? err : error_first(err, load_cannot("write to", path));
}

static struct error *write_to_device(struct content *content, const char *path)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return error_errno(errno, "cannot write to %s", path);
	SCOPED(sink_drop) struct sink *sink = sink_to_fd(fd, path);
	return close_written(fd, path, load_to_sink(content, 0, sink));
}

unsigned load_privacy_mask(const char *path, const struct stat *old, unsigned withheld)
{
	SCOPED(str_drop) char *dir = path_dir(path);
	struct stat parent;
	/* Giving the old file to one group alone is a choice of group, as a setgid directory is. */
	bool chosen = (old->st_gid != getegid() && !(old->st_mode & 007)) ||
		      (stat(dir, &parent) == 0 && parent.st_mode & S_ISGID);
	return store_withheld_if(store_withheld_in_group(withheld, old->st_gid), chosen);
}

/*
 * A payload on its way to a local path, whole or not at all. It is built in a stage, and
 * replaces the target once all of it has been checked.
 */
struct landing {
	const struct target *target;
	bool tree;
	bool inside; /* the target is a directory that cannot be replaced, only filled */
	struct stage stage;
};

static bool replaces_its_kind(const struct landing *landing)
{
	return landing->target->exists && landing->tree == S_ISDIR(landing->target->old.st_mode);
}

/*
 * A mount point cannot be renamed, nor can a directory whose parent we may not write to. Renaming
 * the current directory would leave the user's shell in the old data.
 */
static bool must_stay(const struct target *target, const char *parent)
{
	struct stat status;
	return access_is_mount(target->path) || access(parent, W_OK) != 0 ||
	       target_holds_cwd(target) ||
	       (stat(parent, &status) == 0 && status.st_dev != target->old.st_dev);
}

/* As with cp, the new data takes the old group and mode and, where we may, the old owner. */
static void inherit_access(const struct landing *landing, mode_t mode, uid_t owner)
{
	const struct target *target = landing->target;
	const char *path = store_url(landing->stage.payload);
	bool same_group = chown(path, owner, target->old.st_gid) == 0 ||
			  chown(path, (uid_t)-1, target->old.st_gid) == 0;
	if (landing->tree)
		access_copy_acl(target->path, path, ACL_FOR_NEW_FILES);
	/* Access that was meant for one group must not pass to another group. */
	if (!same_group || !access_copy_acl(target->path, path, ACL_OF_FILE))
		mode &= ~(mode_t)070 | (mode & 07) << 3;
	chmod(path, mode);
}

static struct error *landing_begin(struct landing *landing)
{
	const struct target *target = landing->target;
	SCOPED(str_drop) char *parent = path_dir(target->path);
	landing->inside = landing->tree && replaces_its_kind(landing) && must_stay(target, parent);
	TRY(stage_open(target->path, landing->inside, &landing->stage));
	if (!landing->tree)
		return NULL;
	TRY(store_make_dir(landing->stage.payload, "", false));
	/* The files then get the group and the ACL that the old directory would give them. */
	if (replaces_its_kind(landing))
		inherit_access(landing, (target->old.st_mode & 07777) | 0700, (uid_t)-1);
	return NULL;
}

struct error *load_cannot(const char *verb, const char *path)
{
	return error_recast(error_errno(errno, "cannot %s %s", verb, path), ERR_NOT_FOUND,
			    ERR_FAILED);
}

static struct error *move(const char *from, const char *to)
{
	return rename(from, to) == 0 ? NULL : load_cannot("put the data at", to);
}

static struct error *fill_directory(const struct landing *landing)
{
	SCOPED(strlist_release) struct strlist entries = { 0 };
	TRY(store_list_names(landing->stage.payload, "", &entries));
	struct store *folder = landing->target->store;
	TRY(store_touch(folder, UNFINISHED_FILE));
	TRY(store_remove_dirs(folder, &landing->target->old_entries));
	/* An earlier load's UNFINISHED_FILE may have been among the old entries. */
	TRY(store_touch(folder, UNFINISHED_FILE));
	for (size_t i = 0; i < entries.count; i++) {
		SCOPED(str_drop)
		char *from = store_key_url(landing->stage.payload, entries.items[i]);
		SCOPED(str_drop) char *to = path_join(landing->target->path, entries.items[i]);
		TRY(move(from, to));
	}
	bool is_salvaged = strlist_find(&entries, UNFINISHED_FILE) >= 0;
	return is_salvaged ? NULL : store_remove(folder, UNFINISHED_FILE);
}

/* A file that is mounted by itself, as into a container, can only be written through. */
static struct error *overwrite_file(const struct landing *landing, mode_t mode)
{
	const char *path = landing->target->path;
	SCOPED(source_drop) struct source *source = NULL;
	TRY(store_read(landing->stage.payload, "", SIZE_UNKNOWN, NULL, &source));
	int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
	if (fd < 0)
		return load_cannot("put the data at", path);
	fchmod(fd, mode);
	SCOPED(sink_drop) struct sink *sink = sink_to_fd(fd, path);
	return close_written(fd, path, source_pump(source, sink));
}

/* Leaves the old data in the stage. */
static struct error *swap(struct landing *landing)
{
	const char *new = store_url(landing->stage.payload), *path = landing->target->path;
	if (portable_exchange(new, path) == 0)
		return NULL;
	SCOPED(str_drop) char *aside = store_key_url(landing->stage.folder, "old");
	TRY(move(path, aside));
	struct error *err = move(new, path);
	if (!err || rename(aside, path) == 0)
		return err;
	stage_release(&landing->stage);
	return error_hint(err, "what was there is now in %s", aside);
}

/* The old mode, except that the version decides whether a file is executable. */
static mode_t final_mode(const struct landing *landing, unsigned withheld)
{
	mode_t old = landing->target->old.st_mode;
	struct stat new;
	bool executable = stat(store_url(landing->stage.payload), &new) == 0 && new.st_mode & 0100;
	return (landing->tree ? old & 07777 : (old & 0666) | (executable ? old >> 2 & 0111 : 0)) &
	       ~load_privacy_mask(landing->target->path, &landing->target->old, withheld);
}

/* The new file, or the top of the new tree, keeps `withheld` whatever the old mode was. */
static struct error *landing_finish(struct landing *landing, unsigned withheld)
{
	const struct target *target = landing->target;
	TRY(target_check_unchanged(target));
	INTERRUPT_HOLD_OFF();
	if (target->make_way)
		TRY(target->make_way(target->arg));
	if (landing->inside)
		return fill_directory(landing);
	bool same_kind = replaces_its_kind(landing);
	if (same_kind && !landing->tree && access_is_mount(target->path))
		return overwrite_file(landing, final_mode(landing, withheld));
	if (same_kind)
		inherit_access(landing, final_mode(landing, withheld), target->old.st_uid);
	if (!target->exists || (same_kind && !target->old_entries.count))
		return move(store_url(landing->stage.payload), target->path);
	return swap(landing);
}

/* `identity` is that of the new file or directory, or 0 if this load has only filled the target. */
static void remember(const struct content *content, const struct destination *to, const char *path,
		     uint64_t identity)
{
	struct baseline_name name = { path, to->dataset_id, to->location };
	SCOPED(str_drop)
	char *version = str_copy(to->version),
	     *newest = str_copy(to->newest ? to->newest : to->version);
	SCOPED(scope_release) struct scope scope = { 0 };
	if (content->tree)
		scope_set(&scope, &to->selection);
	baseline_record(name,
			&(struct baseline){ version, newest, content->tree, .loaded = true,
					    .as_loaded = true, .scope = scope, .listed = true,
					    .files = *content->files,
					    .pages = content->version ? content->version->pages
								      : (struct pages){ 0 } });
	/* Another load has come in between, and its baseline may just have been overwritten. */
	if (identity && identity != access_identity(path))
		baseline_forget(name);
}

static struct error *build_payload(struct content *content, struct stage *stage, json_t *lost)
{
	struct place place = { stage->payload, "" };
	SUBSET(left, content->files);
	EACH_FILE (file, content->files)
		subset_set(&left, file, true);
	if (content->tree)
		TRY(tree_make_dirs(place, content->files, content_whole(content)));
	TRY(gather(content, &left, stage, lost != NULL));
	if (lost)
		TRY(salvage_settle(content, &left, stage->payload, lost));
	if (content->tree)
		TRY(tree_check_names(place, content->files));
	return interrupt_check();
}

static struct error *land(struct content *content, const struct destination *to,
			  struct landing *landing)
{
	const struct target *target = landing->target;
	struct error *err = landing_begin(landing);
	if (!err)
		err = build_payload(content, &landing->stage, content->tree ? to->lost : NULL);
	TRY(error_wrap(err, "cannot load to %s", target->path));
	TRY(digest_check(content->files, to->digest, content->label));
	if (!content->tree)
		TRY(sqlite_check_replaced(target->path, store_url(landing->stage.payload),
					  (struct sqlite_company){ 0 }));
	if (to->dataset_id && content->tree)
		folder_remember_staged(target->path, landing->stage.payload, content->files);
	bool fills = landing->inside || access_is_mount(target->path);
	uint64_t identity = fills ? 0 : access_identity(store_url(landing->stage.payload));
	TRY(landing_finish(landing, load_withheld_at_top(content)));
	if (to->dataset_id)
		remember(content, to, target->path, identity);
	return NULL;
}

struct error *load_to_target(struct content *content, const struct destination *to,
			     const struct target *target)
{
	struct landing landing = { target, content->tree };
	struct error *err = land(content, to, &landing);
	INTERRUPT_HOLD_OFF();
	/* The stage now has the old data, or else the unfinished new data. */
	TRY(stage_close(&landing.stage, err));
	stage_sweep(target->path);
	return NULL;
}

struct error *load_to_path(struct content *content, const struct destination *to)
{
	SCOPED(target_release) struct target target = { 0 };
	TRY(destination_choose(to, content, &target));
	if (target.exists && !S_ISDIR(target.old.st_mode) && !S_ISREG(target.old.st_mode))
		return write_to_device(content, target.path);
	return load_to_target(content, to, &target);
}

struct error *load_preview(struct content *content, const struct destination *to, diff_fn *visit,
			   void *arg)
{
	SCOPED(target_release) struct target target = { 0 };
	SCOPED(content_drop) struct content *old = NULL;
	struct store_info info;
	if (to)
		TRY(destination_choose(to, content, &target));
	if (!target.exists || !(S_ISDIR(target.old.st_mode) || S_ISREG(target.old.st_mode))) {
		diff_with_nothing(content->files, CHANGE_ADDED, visit, arg);
		return NULL;
	}
	TRY(store_stat(target.store, "", &info));
	TRY(content_of_source(target.store, &info, (struct placement){ 0 },
			      (struct scan_review){ .takes_anything = true }, &old));
	TRY(filelist_normalize(old->files, NULL));
	return diff(old, content, visit, arg);
}

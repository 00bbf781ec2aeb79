#include "core/local/landing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/access.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "base/portable.h"
#include "core/local/changes.h"
#include "core/local/tighten.h"

static bool replaces_its_kind(const struct landing *landing)
{
	return landing->target->exists && landing->tree == S_ISDIR(landing->target->old.st_mode);
}

/* A mount point, or a directory whose parent is not ours, cannot be renamed; ours should not be. */
static bool must_stay(const struct target *target, const char *parent)
{
	struct stat status;
	return access_is_mount(target->path) || access(parent, W_OK) != 0 ||
	       target_holds_cwd(target) ||
	       (stat(parent, &status) == 0 && status.st_dev != target->old.st_dev);
}

/* As with cp, what is replaced keeps its group and mode and, where we may, its owner. */
static void inherit_access(const struct landing *landing, mode_t mode, uid_t owner)
{
	const struct target *target = landing->target;
	const char *path = store_url(landing->payload);
	bool same_group = chown(path, owner, target->old.st_gid) == 0 ||
			  chown(path, (uid_t)-1, target->old.st_gid) == 0;
	if (landing->tree)
		access_copy_acl(target->path, path, ACL_FOR_NEW_FILES);
	/* What was meant for one group must not pass to another. */
	if (!same_group || !access_copy_acl(target->path, path, ACL_OF_FILE))
		mode &= ~(mode_t)070 | (mode & 07) << 3;
	chmod(path, mode);
}

struct error *landing_begin(const struct target *target, bool tree, struct landing *out)
{
	*out = (struct landing){ target, tree };
	SCOPED(str_drop) char *parent = path_dir(target->path);
	out->inside = tree && replaces_its_kind(out) && must_stay(target, parent);
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *name = str_format(LANDING_PREFIX "%s", token);
	SCOPED(str_drop) char *path = path_join(out->inside ? target->path : parent, name);
	TRY(store_connect(path, &out->folder));
	out->payload = store_child(out->folder, "new");
	TRY(store_make_private_dir(out->folder, "", WITHHELD_FROM_ALL));
	if (!tree)
		return NULL;
	TRY(store_make_dir(out->payload, "", false));
	/* The files then get the group and the ACL that the old directory would give them. */
	if (replaces_its_kind(out))
		inherit_access(out, (target->old.st_mode & 07777) | 0700, (uid_t)-1);
	return NULL;
}

static struct error *cannot_put(const char *path)
{
	return error_recast(error_errno(errno, "cannot put the data at %s", path), ERR_NOT_FOUND,
			    ERR_FAILED);
}

static struct error *move(const char *from, const char *to)
{
	return rename(from, to) == 0 ? NULL : cannot_put(to);
}

static struct error *fill_directory(const struct landing *landing)
{
	SCOPED(strlist_release) struct strlist entries = { 0 };
	TRY(store_list_names(landing->payload, "", &entries));
	struct store *folder = landing->target->store;
	TRY(changes_mark_unfinished(folder));
	TRY(store_remove_dirs(folder, &landing->target->old_entries));
	/* The mark of an earlier load may have been among the old entries. */
	TRY(changes_mark_unfinished(folder));
	for (size_t i = 0; i < entries.count; i++) {
		SCOPED(str_drop) char *from = store_key_url(landing->payload, entries.items[i]);
		SCOPED(str_drop) char *to = path_join(landing->target->path, entries.items[i]);
		TRY(move(from, to));
	}
	return store_remove(folder, UNFINISHED_MARK);
}

/* A file that is mounted by itself, as into a container, can only be written through. */
static struct error *overwrite_file(const struct landing *landing, mode_t mode)
{
	const char *path = landing->target->path;
	SCOPED(source_drop) struct source *source = NULL;
	TRY(store_read(landing->payload, "", SIZE_UNKNOWN, NULL, &source));
	SCOPED(fd_drop) int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
	if (fd < 0)
		return cannot_put(path);
	fchmod(fd, mode);
	SCOPED(sink_drop) struct sink *sink = sink_to_fd(fd, path);
	return source_pump(source, sink);
}

/* Leaves the old data in the folder. */
static struct error *swap(struct landing *landing)
{
	const char *new = store_url(landing->payload), *path = landing->target->path;
	if (portable_exchange(new, path) == 0)
		return NULL;
	SCOPED(str_drop) char *aside = store_key_url(landing->folder, "old");
	TRY(move(path, aside));
	struct error *err = move(new, path);
	if (!err || rename(aside, path) == 0)
		return err;
	store_free(TAKE(landing->folder));
	return error_hint(err, "what was there is now in %s", aside);
}

/* A file's executable bit is the version's. */
static mode_t final_mode(const struct landing *landing, unsigned withheld)
{
	mode_t old = landing->target->old.st_mode;
	struct stat new;
	bool executable = stat(store_url(landing->payload), &new) == 0 && new.st_mode & 0100;
	return (landing->tree ? old & 07777 : (old & 0666) | (executable ? old >> 2 & 0111 : 0)) &
	       ~tighten_mask(landing->target->path, &landing->target->old, withheld);
}

struct error *landing_finish(struct landing *landing, unsigned withheld)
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
		return move(store_url(landing->payload), target->path);
	return swap(landing);
}

struct error *landing_end(struct landing *landing)
{
	INTERRUPT_HOLD_OFF();
	struct error *err = landing->folder ? store_remove_tree(landing->folder, "") : NULL;
	store_drop(&landing->folder);
	store_drop(&landing->payload);
	return err;
}

#include "core/local/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "base/portable.h"
#include "core/local/changes.h"

/* A file, since NFS keeps the lock of a directory from other hosts. */
#define LOCK "lock"
#define JOURNAL "journal"
#define GIT_IGNORE ".gitignore"
#define PAYLOAD_PREFIX "new-"
/* An empty file that names the run which has the folder. It sorts, and so goes, before payloads. */
#define TENANT_PREFIX "by-"

static char *place_for(const char *target, bool inside)
{
	if (inside)
		return path_join(target, UPDATE_DIR);
	SCOPED(str_drop) char *parent = path_dir(target);
	SCOPED(str_drop) char *whose = str_format("%u %s", geteuid(), path_base(target));
	SCOPED(str_drop)
	char *name = str_format(LANDING_PREFIX "%016" PRIx64, hash_short(whose, strlen(whose)));
	return path_join(parent, name);
}

static bool is_private_dir(const char *path)
{
	struct stat status;
	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	       !(status.st_mode & WITHHELD_FROM_ALL);
}

/* Gives the descriptor that holds the folder's lock, or else -1 and errno. */
static int try_lock(const char *folder)
{
	SCOPED(str_drop) char *path = path_join(folder, LOCK);
	int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	struct stat locked, now;
	if (fd < 0)
		return -1;
	int problem = flock(fd, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
	/* The last holder may have removed the folder, or moved it, since the open. */
	if (!problem &&
	    (fstat(fd, &locked) != 0 || lstat(path, &now) != 0 || now.st_ino != locked.st_ino))
		problem = EWOULDBLOCK;
	if (!problem)
		return fd;
	close(fd);
	errno = problem;
	return -1;
}

/* Locks a folder that an ended run of this user's has left, or gives -1. */
static int claim(const char *path)
{
	return is_private_dir(path) ? try_lock(path) : -1;
}

/* Tries unlink() first, since store_remove_tree() ends with a flush that a file does not need. */
static struct error *remove_entry(struct store *folder, const char *name)
{
	SCOPED(str_drop) char *path = store_key_url(folder, name);
	return unlink(path) == 0 ? NULL : store_remove_tree(folder, name);
}

static struct error *empty_folder(const char *path)
{
	SCOPED(store_drop) struct store *folder = NULL;
	SCOPED(strlist_release) struct strlist names = { 0 };
	TRY(store_connect(path, &folder));
	TRY(store_list_names(folder, "", &names));
	for (size_t i = 0; i < names.count; i++)
		if (!str_equal(names.items[i], LOCK))
			TRY(remove_entry(folder, names.items[i]));
	return NULL;
}

/*
 * NFS keeps the name of a file that is still open, so the lock is closed before its folder goes. If
 * the folder is not empty by then, another run has claimed it.
 */
static struct error *remove_folder(const char *path, int lock)
{
	SCOPED(str_drop) char *lock_file = path_join(path, LOCK);
	struct error *err = empty_folder(path);
	unlink(lock_file);
	fd_drop(&lock);
	rmdir(path);
	return err;
}

/* Moves what was left in the target's other place to `path`, and gives its lock or -1. */
static int bring_over(const char *other, const char *path)
{
	int lock = claim(other);
	if (lock < 0 || portable_rename_new(other, path) == 0)
		return lock;
	error_free(remove_folder(other, lock));
	return -1;
}

static int make_and_lock(const char *path)
{
	if (mkdir(path, 0700) != 0)
		return -1;
	errno = 0;
	int lock = claim(path);
	/* Where there are no locks or no modes, no later run could tell that the folder is free. */
	if (lock < 0 && errno != EWOULDBLOCK && errno != ENOENT)
		error_free(remove_folder(path, -1));
	return lock;
}

static struct error *find_earlier(struct stage *stage)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	TRY(store_list_names(stage->folder, "", &names));
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		if (str_after(name, TENANT_PREFIX))
			TRY(remove_entry(stage->folder, name));
		else if (!str_equal(name, LOCK) && !str_equal(name, JOURNAL) &&
			 !str_equal(name, GIT_IGNORE))
			strlist_add(&stage->earlier, name);
	}
	return NULL;
}

static struct error *put(const struct stage *stage, const char *name, const char *text)
{
	struct store_write how = { .exported = true, .withheld = WITHHELD_FROM_ALL };
	return store_write_bytes(stage->folder, name, &how, (struct span){ text, strlen(text) });
}

struct error *stage_open(const char *target, bool inside, struct stage *out)
{
	SCOPED(str_drop)
	char *path = place_for(target, inside), *other = place_for(target, !inside);
	SCOPED(str_drop) char *dir = path_dir(path);
	SCOPED(store_drop) struct store *around = NULL;
	char token[TOKEN_SIZE];
	random_token(token);
	TRY(store_connect(dir, &around));
	TRY(store_make_dir(around, "", false));
	out->lock = claim(path);
	if (out->lock < 0)
		out->lock = bring_over(other, path);
	if (out->lock < 0)
		out->lock = make_and_lock(path);
	SCOPED(str_drop)
	char *name = out->lock < 0 ? str_format(LANDING_PREFIX "%s", token)
				   : str_copy(path_base(path)),
	     *payload = str_format(PAYLOAD_PREFIX "%s", token);
	out->folder = store_child(around, name);
	out->payload = store_child(out->folder, payload);
	if (out->lock < 0)
		return store_make_private_dir(out->folder, "", WITHHELD_FROM_ALL);
	out->journal = path_join(path, JOURNAL);
	TRY(find_earlier(out));
	out->tenant = str_format(TENANT_PREFIX "%s", token);
	TRY(put(out, out->tenant, ""));
	/* The folder may come to stay in a working tree, where git must not add it. */
	return put(out, GIT_IGNORE, "*\n");
}

struct error *stage_check_ours(const struct stage *stage)
{
	const char *path = store_url(stage->folder);
	return !stage->tenant || path_exists(path, stage->tenant)
		       ? NULL
		       : error_new(ERR_CONFLICT, "%s was removed or taken over meanwhile", path);
}

struct error *stage_drop_earlier(struct stage *stage)
{
	for (size_t i = 0; i < stage->earlier.count; i++)
		TRY(store_remove_tree(stage->folder, stage->earlier.items[i]));
	strlist_release(&stage->earlier);
	return NULL;
}

void stage_move_beside(struct stage *stage, const char *target)
{
	SCOPED(str_drop) char *path = place_for(target, false);
	SCOPED(store_drop) struct store *beside = NULL;
	SCOPED(error_drop) struct error *err = store_connect(path, &beside);
	if (err || !stage->journal || portable_rename_new(store_url(stage->folder), path) != 0)
		return;
	store_free(TAKE(stage->payload));
	store_free(stage->folder);
	stage->folder = TAKE(beside);
	str_replace(&stage->journal, path_join(path, JOURNAL));
}

static struct error *add_worth(const char *name, const struct store_info *info, void *arg)
{
	uint64_t *worth = arg;
	if (info->kind == STORE_FILE && str_after(name, PAYLOAD_PREFIX))
		*worth += info->size + STAGE_COST_OF_FILE;
	return *worth < STAGE_WORTH_KEEPING ? NULL : error_stop();
}

static bool is_worth_keeping(const struct stage *stage)
{
	uint64_t worth = 0;
	if (stage->journal && access(stage->journal, F_OK) == 0)
		error_free(store_walk(stage->folder, "", add_worth, &worth));
	return worth >= STAGE_WORTH_KEEPING;
}

struct error *stage_close(struct stage *stage, struct error *err)
{
	if (!stage->folder)
		return err;
	INTERRUPT_HOLD_OFF();
	const char *path = store_url(stage->folder);
	if (is_cut_off(err) && is_worth_keeping(stage)) {
		SCOPED(str_drop) char *word = str_shell_word(path);
		error_add_hint(err,
			       "what has been fetched is kept in a private folder, and running the "
			       "command again goes on from there; to drop it instead: rm -r %s",
			       word);
	} else {
		err = error_first(err, remove_folder(path, stage->lock));
		stage->lock = -1;
	}
	stage_release(stage);
	return err;
}

void stage_release(struct stage *stage)
{
	if (stage->folder)
		fd_drop(&stage->lock);
	store_drop(&stage->folder);
	store_drop(&stage->payload);
	strlist_release(&stage->earlier);
	free(stage->journal);
	free(stage->tenant);
	*stage = (struct stage){ 0 };
}

bool stage_is_left_in(const char *target)
{
	SCOPED(str_drop) char *path = place_for(target, true);
	SCOPED(fd_drop) int lock = claim(path);
	return lock >= 0;
}

/* A link, or a folder that has been opened to others, would take the place up for ever. */
static struct error *remove_if_unfit(const char *path)
{
	SCOPED(store_drop) struct store *unfit = NULL;
	struct stat status;
	if (lstat(path, &status) != 0 || status.st_uid != geteuid() || is_private_dir(path) ||
	    unlink(path) == 0)
		return NULL;
	TRY(store_connect(path, &unfit));
	return store_remove_tree(unfit, "");
}

void stage_sweep(const char *target)
{
	for (int inside = 0; inside < 2; inside++) {
		SCOPED(str_drop) char *path = place_for(target, inside);
		int lock = claim(path);
		error_free(lock >= 0 ? remove_folder(path, lock) : remove_if_unfit(path));
	}
}

#include "core/local/folder.h"

#include "base/access.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "core/local/known_hashes.h"
#include "core/local/sqlite.h"

/* The kernel's file times lag by up to a tick. Two changes within one get the same ctime. */
#define MOMENT 50
/* For a file system that keeps whole seconds. */
#define COARSE_MOMENT (2 * SECOND)
#define ASKING_WIDTH 8

struct reviewer {
	const struct folder_request *request;
	struct folder *folder;
	struct known_hashes known;
	int64_t began;
	size_t unhashed; /* files whose hashes may be worth remembering */
	/* The file system of the last file. */
	bool has_device, has_sound_times;
	uint64_t device;
};

static bool has_sound_times(struct reviewer *reviewer, const char *name, uint64_t device)
{
	if (!reviewer->has_device || reviewer->device != device) {
		SCOPED(str_drop) char *path = path_join(reviewer->folder->path, name);
		reviewer->has_device = true;
		reviewer->device = device;
		reviewer->has_sound_times = access_has_sound_times(path);
	}
	return reviewer->has_sound_times;
}

static bool is_settled(const struct reviewer *reviewer, const struct store_info *info)
{
	return info->changed < reviewer->began - (info->changed % SECOND ? MOMENT : COARSE_MOMENT);
}

static bool see(void *arg, const char *name, const struct store_info *info, struct file *file)
{
	struct reviewer *reviewer = arg;
	const struct folder_request *request = reviewer->request;
	bool is_out = request->ignore && ignore_leaves_out(request->ignore, name, file->is_dir);
	if (request->leaves_out && *name)
		is_out = request->leaves_out(request->arg, name, file->is_dir, is_out);
	sqlite_note_entry(&reviewer->folder->journaled, name, info);
	file->signature = info->signature;
	if (is_out || info->kind != STORE_FILE || !reviewer->folder->path ||
	    !has_sound_times(reviewer, name, info->device))
		return !is_out;
	if (known_hashes_recall(&reviewer->known, name, file)) {
		file->settled = true;
		reviewer->folder->recalled++;
		return true;
	}
	file->settled = is_settled(reviewer, info);
	reviewer->unhashed += file->settled;
	return true;
}

static struct error *settle(size_t index, void *arg)
{
	const struct folder *folder = arg;
	struct file *file = &folder->content->files->items[index];
	if (!file->settled || file->hashed)
		return NULL;
	SCOPED(str_drop)
	char *path = path_join(folder->path, path_below(file->path, folder->content->place.prefix));
	file->settled = access_make_writes_show(path);
	return interrupt_check();
}

struct error *folder_scan(struct store *store, const struct store_info *top,
			  const struct folder_request *request, struct folder *out)
{
	struct reviewer reviewer = { request, out, .began = clock_now() };
	struct store_info fresh = *top;
	if (*store_url(store) == '/')
		out->path = path_real(store_url(store));
	if (out->path && !request->reads_all)
		known_hashes_read(out->path, &reviewer.known);
	/* A signature counts only if it was taken after `began`. */
	struct error *err =
		out->path && top->kind == STORE_FILE ? store_stat(store, "", &fresh) : NULL;
	if (!err)
		err = content_of_source(
			store, &fresh, request->placement,
			(struct scan_review){ see, &reviewer, request->takes_anything,
					      request->ignore,
					      request->takes_anything ? &out->thinned : NULL },
			&out->content);
	known_hashes_release(&reviewer.known);
	/* Only a file that is still to be hashed gives the threads anything to do. */
	if (err || !reviewer.unhashed)
		return err;
	return pool_for(out->content->files->count, pool_busy_width(ASKING_WIDTH, false), settle,
			out);
}

void folder_remember(const struct folder *folder)
{
	const struct filelist *files = folder->content->files;
	size_t known = 0;
	for (size_t i = 0; i < files->count; i++)
		known += files->items[i].hashed && files->items[i].settled;
	if (known > folder->recalled)
		known_hashes_add(folder->path, NULL,
				 (struct hashed_files){ files, folder->content->place.prefix });
}

struct staged_walk {
	struct reviewer reviewer;
	const struct filelist *written;
	uint64_t *signatures;
	const struct file *smallest;
};

static struct error *note_signature(const char *name, const struct store_info *info, void *arg)
{
	struct staged_walk *walk = arg;
	const struct file *file = filelist_find(walk->written, name);
	if (!file || info->kind != STORE_FILE || !is_settled(&walk->reviewer, info) ||
	    !has_sound_times(&walk->reviewer, name, info->device))
		return interrupt_check();
	walk->signatures[file - walk->written->items] = info->signature;
	if (!walk->smallest || file->size < walk->smallest->size)
		walk->smallest = file;
	return interrupt_check();
}

void folder_remember_staged(const char *path, struct store *staged, const struct filelist *written)
{
	SCOPED(folder_release) struct folder folder = { path_real(store_url(staged)) };
	SCOPED(memory_drop) uint64_t *signatures = memory_zeroed(written->count, sizeof(uint64_t));
	struct staged_walk walk = { { .folder = &folder, .began = clock_now() },
				    written,
				    signatures };
	SCOPED(error_drop) struct error *err = store_walk(staged, "", note_signature, &walk);
	if (err || !walk.smallest)
		return;
	/* No other program has had these files open, so what holds for the smallest holds for all.
	 */
	SCOPED(str_drop) char *sample = path_join(folder.path, walk.smallest->path);
	if (access_make_writes_show(sample))
		known_hashes_add(path, path_below(folder.path, path) ? NULL : folder.path,
				 (struct hashed_files){ written, "", signatures });
}

void folder_release(struct folder *folder)
{
	free(folder->path);
	content_drop(&folder->content);
	strlist_release(&folder->journaled);
	strlist_release(&folder->thinned);
	*folder = (struct folder){ 0 };
}

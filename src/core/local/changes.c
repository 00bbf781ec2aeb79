#include "core/local/changes.h"

#include <unistd.h>

#include "base/access.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "core/local/note.h"
#include "core/local/sqlite.h"

/* The kernel's file times lag by up to a tick, so two changes in one tick get the same ctime. */
#define MOMENT 50
/* For a file system that keeps whole seconds. */
#define COARSE_MOMENT (2 * SECOND)
#define ASKING_WIDTH 8

/* dsver 2.0 used the topic "hashes", and kept hashes there of files that could change unseen. */
#define TOPIC "settled hashes"
/* A file that a scan misses may only be excluded, so its hash outlives several such scans. */
#define MOST_MISSES 8
/* The new hashes of a large folder are sorted in so many rounds, to bound the memory. */
#define ROUNDS 8
#define MOST_IN_ONE_ROUND 200000
#define LOOKUPS_AT_ONCE 32

struct known_hash {
	uint64_t name; /* a hash of the file's name, and the key for sorting */
	uint64_t signature;
	struct hash hash;
	uint64_t misses;
};

/* The hashes that a folder's files had when last read, so that they need not be read again. */
struct known_hashes {
	struct known_hash *items;
	size_t count, capacity;
	/* For lookups: where the names that have the same top bits start. */
	uint32_t *starts;
	unsigned bits;
};

static void known_hashes_read(struct note_name name, struct known_hashes *out)
{
	SCOPED(note_release) struct note note = { 0 };
	if (!note_read(name, &note))
		return;
	out->count = out->capacity = (note.bytes.size - note.at) / sizeof(*out->items);
	memmove(note.bytes.data, note.bytes.data + note.at, note.bytes.size - note.at);
	out->items = (void *)buffer_take(&note.bytes);
}

static int compare_names(const void *a, const void *b)
{
	const struct known_hash *one = a, *other = b;
	return (one->name > other->name) - (one->name < other->name);
}

/* Indexes the names by their top bits. A binary search would miss the CPU's cache at each step. */
static void known_hashes_prepare(struct known_hashes *known)
{
	for (known->bits = 1; known->count >> known->bits > 2;)
		known->bits++;
	size_t groups = (size_t)1 << known->bits;
	known->starts = memory_zeroed(groups + 1, sizeof(*known->starts));
	for (size_t i = 0; i < known->count; i++)
		known->starts[(known->items[i].name >> (64 - known->bits)) + 1]++;
	for (size_t i = 0; i < groups; i++)
		known->starts[i + 1] += known->starts[i];
}

/* The key under which a file's hash is remembered. `prefix` starts its path. */
static uint64_t name_of(const struct file *file, const char *prefix)
{
	const char *path = path_below(file->path, prefix);
	return hash_short(path, strlen(path));
}

static const uint32_t *group_of(const struct known_hashes *known, uint64_t name)
{
	return known->starts + (name >> (64 - known->bits));
}

/* Gives a settled file its hash, if its signature is still the same. */
static bool recall(const struct known_hashes *known, uint64_t name, struct file *file)
{
	const uint32_t *group = group_of(known, name);
	const struct known_hash *at = known->items + group[0], *end = known->items + group[1];
	while (at < end && at->name != name)
		at++;
	if (at == end || !file->settled || at->signature != file->signature)
		return false;
	file->hash = at->hash;
	file->hashed = true;
	return true;
}

/*
 * Returns how many files have got their hashes. A lookup misses the CPU's cache twice, so several
 * lookups ask for their memory together, and wait for it once.
 */
static size_t known_hashes_recall(const struct known_hashes *known, struct filelist *files,
				  const char *prefix)
{
	size_t recalled = 0;
	for (size_t first = 0; known->count && first < files->count; first += LOOKUPS_AT_ONCE) {
		size_t count = LESSER(files->count - first, LOOKUPS_AT_ONCE);
		uint64_t names[LOOKUPS_AT_ONCE];
		for (size_t i = 0; i < count; i++) {
			names[i] = name_of(&files->items[first + i], prefix);
			__builtin_prefetch(group_of(known, names[i]));
		}
		for (size_t i = 0; i < count; i++)
			__builtin_prefetch(known->items + *group_of(known, names[i]));
		for (size_t i = 0; i < count; i++)
			recalled += recall(known, names[i], &files->items[first + i]);
	}
	return recalled;
}

static void known_hashes_release(struct known_hashes *known)
{
	free(known->items);
	free(known->starts);
	*known = (struct known_hashes){ 0 };
}

/* Files whose hashes are to be remembered, as far as they are hashed and settled. */
struct hashed_files {
	const struct filelist *files;
	const char *prefix; /* starts the path of every file */
	/* Optional: replaces the files' own signatures, with 0 for a file that is not settled. */
	const uint64_t *signatures;
};

/* Gives the hashes of the files whose names lie in a range, sorted. */
static void collect(struct hashed_files from, uint64_t first, uint64_t last,
		    struct known_hashes *out)
{
	out->count = 0;
	for (size_t i = 0; i < from.files->count; i++) {
		const struct file *file = &from.files->items[i];
		uint64_t signature = from.signatures ? from.signatures[i]
				     : file->settled ? file->signature
						     : 0;
		uint64_t name = name_of(file, from.prefix);
		if (file->hashed && signature && name >= first && name <= last)
			ARRAY_PUSH(out, (struct known_hash){ name, signature, file->hash });
	}
	ARRAY_SORT(out, compare_names);
}

/* `staged` is as in struct note_name. */
static void known_hashes_add(const char *folder, const char *staged, struct hashed_files new)
{
	struct note_name name = { folder, TOPIC, staged };
	SCOPED(known_hashes_release) struct known_hashes old = { 0 }, added = { 0 };
	uint64_t step = UINT64_MAX / (new.files->count > MOST_IN_ONE_ROUND ? ROUNDS : 1);
	known_hashes_read(name, &old);
	struct new_note *note = note_begin(name);
	for (uint64_t first = 0, i = 0;; first += step + 1) {
		uint64_t last = first + step;
		collect(new, first, last, &added);
		for (size_t j = 0;
		     j < added.count || (i < old.count && old.items[i].name <= last);) {
			int order = i == old.count ? 1
				    : j == added.count
					    ? -1
					    : compare_names(&old.items[i], &added.items[j]);
			if (order >= 0)
				note_put(note, &added.items[j++], sizeof(*added.items));
			else if (++old.items[i].misses <= MOST_MISSES)
				note_put(note, &old.items[i], sizeof(*old.items));
			i += order <= 0;
		}
		if (last == UINT64_MAX)
			break;
	}
	/* A failure is harmless: an older note of hashes stays true. */
	error_free(note_finish(note));
}

struct reviewer {
	const struct changes_request *request;
	struct changes *changes;
	struct store *store;
	struct folder *folder;
	int64_t began;
	size_t settled; /* files whose hashes may be known, or worth remembering */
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

static bool is_scratch(const char *name)
{
	return str_after(name, RECORDS_DIR "-") &&
	       (str_equal(name, UPDATE_DIR) || str_equal(name, UNFINISHED_FILE) ||
		str_after(name, LANDING_PREFIX) || str_after(name, KEPT_PREFIX));
}

static bool can_read(struct store *store, const char *path)
{
	SCOPED(str_drop) char *full = store_key_url(store, path);
	return access(full, R_OK) == 0;
}

static bool leaves_out(const struct reviewer *reviewer, const char *path, bool is_dir, bool ignored)
{
	const struct changes_request *request = reviewer->request;
	struct changes *changes = reviewer->changes;
	if (str_equal(path_base(path), UNFINISHED_FILE) && !changes->unfinished)
		changes->unfinished = path_dir(path);
	if (is_scratch(path_base(path)) || ignore_leaves_out(&changes->excludes, path, is_dir))
		return true;
	if (request->concerns)
		return !request->concerns(request->arg, path, ignored) &&
		       (ignored || !can_read(reviewer->store, path));
	if (!ignored)
		return false;
	bool is_tracked = filelist_reaches(request->base, path);
	if (!is_tracked)
		strlist_add(&changes->ignored, path);
	else if (!is_dir && !changes->tracked_ignored)
		changes->tracked_ignored = str_copy(path);
	return !is_tracked;
}

static bool see(void *arg, const char *name, const struct store_info *info, struct file *file)
{
	struct reviewer *reviewer = arg;
	bool is_out = ignore_leaves_out(&reviewer->changes->rules, name, file->is_dir);
	if (*name)
		is_out = leaves_out(reviewer, name, file->is_dir, is_out);
	sqlite_note_entry(&reviewer->folder->journaled, name, info);
	file->signature = info->signature;
	if (is_out || info->kind != STORE_FILE || !reviewer->folder->path ||
	    !has_sound_times(reviewer, name, info->device))
		return !is_out;
	file->settled = is_settled(reviewer, info);
	reviewer->settled += file->settled;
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

static void recall_hashes(struct folder *folder)
{
	SCOPED(known_hashes_release) struct known_hashes known = { 0 };
	known_hashes_read((struct note_name){ folder->path, TOPIC }, &known);
	known_hashes_prepare(&known);
	folder->recalled =
		known_hashes_recall(&known, folder->content->files, folder->content->place.prefix);
}

struct error *changes_scan(struct store *store, const struct store_info *top,
			   const struct changes_request *request, struct changes *out)
{
	struct folder *folder = &out->folder;
	if (top->kind == STORE_DIR)
		TRY(ignore_read_above(&out->rules, store_url(store)));
	if (request->excludes)
		ignore_add_excludes_in(&out->excludes, request->excludes, store,
				       unmatched_excludes(request->unmatched));
	struct reviewer reviewer = { request, out, store, folder, .began = clock_now() };
	struct store_info fresh = *top;
	if (*store_url(store) == '/')
		folder->path = path_real(store_url(store));
	/* A signature counts only if it was taken after `began`. */
	struct error *err =
		folder->path && top->kind == STORE_FILE ? store_stat(store, "", &fresh) : NULL;
	if (!err)
		err = content_of_source(
			store, &fresh, request->placement,
			(struct scan_review){ see, &reviewer, !request->is_saved, &out->rules,
					      request->is_saved ? NULL : &folder->thinned },
			&folder->content);
	if (!err && reviewer.settled && !request->reads_all)
		recall_hashes(folder);
	/* Only a file that is still to be hashed gives the threads anything to do. */
	if (err || folder->recalled == reviewer.settled)
		return err;
	return pool_for(folder->content->files->count, pool_busy_width(ASKING_WIDTH, false), settle,
			folder);
}

void folder_remember(const struct folder *folder)
{
	const struct filelist *files = folder->content->files;
	size_t known = 0;
	EACH_FILE (file, files)
		known += file->hashed && file->settled;
	if (known > folder->recalled)
		known_hashes_add(folder->path, NULL,
				 (struct hashed_files){ files, folder->content->place.prefix });
}

void folder_forget(const struct folder *folder)
{
	note_forget((struct note_name){ folder->path, TOPIC });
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
	SCOPED(str_drop) char *real = path_real(store_url(staged));
	SCOPED(memory_drop) uint64_t *signatures = memory_zeroed(written->count, sizeof(uint64_t));
	struct staged_walk walk = { { .folder = &(struct folder){ real }, .began = clock_now() },
				    written,
				    signatures };
	SCOPED(error_drop) struct error *err = store_walk(staged, "", note_signature, &walk);
	if (err || !walk.smallest)
		return;
	/* No other program has had these files open, so a test of the smallest file covers all. */
	SCOPED(str_drop) char *sample = path_join(real, walk.smallest->path);
	if (access_make_writes_show(sample))
		known_hashes_add(path, path_below(real, path) ? NULL : real,
				 (struct hashed_files){ written, "", signatures });
}

void changes_release(struct changes *changes)
{
	free(changes->folder.path);
	content_drop(&changes->folder.content);
	strlist_release(&changes->folder.journaled);
	strlist_release(&changes->folder.thinned);
	ignore_release(&changes->rules);
	ignore_release(&changes->excludes);
	strlist_release(&changes->ignored);
	free(changes->tracked_ignored);
	free(changes->unfinished);
	*changes = (struct changes){ 0 };
}

bool changes_exclude(struct changes *changes, const struct file *file)
{
	return ignore_leaves_out(&changes->excludes, file->path, file->is_dir);
}

/* A version lists only its empty directories, so no other directory is compared. */
static bool is_compared(const struct folder *folder, const struct content *base, const char *dir)
{
	const struct file *listed = filelist_find(content_whole(base), dir);
	if (listed && listed->is_dir)
		return filelist_find(base->files, dir);
	return strlist_find(&folder->thinned, dir) < 0 &&
	       !filelist_below(folder->content->files, dir).count &&
	       !filelist_below(content_whole(base), dir).count;
}

struct error *changes_visit(struct changes *changes, struct content *base, diff_fn *visit,
			    void *arg)
{
	struct filelist *local = changes->folder.content->files;
	SUBSET(compared, local);
	EACH_FILE (file, local)
		subset_set(&compared, file,
			   !file->is_dir || is_compared(&changes->folder, base, file->path));
	filelist_keep_only(local, &compared);
	TRY(diff(base, changes->folder.content, visit, arg));
	folder_remember(&changes->folder);
	return NULL;
}

char *changes_find_unfinished_around(const char *path)
{
	SCOPED(str_drop) char *dir = str_copy(path);
	for (; strlen(dir) > 1; str_replace(&dir, path_dir(dir)))
		if (path_exists(dir, UNFINISHED_FILE))
			return TAKE(dir);
	return NULL;
}

#include "core/pin/lookup.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/path.h"
#include "core/local/baseline.h"
#include "store/location.h"

#define PULLED_BY "pulled by"

void lookup_remember(const struct lockfile *lock, const struct pin *pin, const char *folder)
{
	struct new_note *note = note_begin((struct note_name){ folder, PULLED_BY });
	note_put_text(note, lock->path);
	note_put_text(note, pin->dest);
	error_free(note_finish(note));
}

static struct error *try_lockfile(const char *path, const char *dest, struct lookup *lookup)
{
	SCOPED(lockfile_release) struct lockfile lock = { 0 };
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;
	TRY(lockfile_open(path, &lock));
	SCOPED(str_drop) char *place = path_join(lock.dir, dest), *real = path_real(place);
	lookup->pin = str_equal(real, lookup->folder) ? lockfile_find(&lock, dest) : NULL;
	if (lookup->pin) {
		lookup->lock = lock;
		lock = (struct lockfile){ 0 };
	}
	return NULL;
}

/* Outside a git work tree, as in /tmp, a lock file further up could be anybody's. */
static bool is_meant(const char *dir, const char *lock_path)
{
	SCOPED(str_drop) char *here = realpath(".", NULL), *real = path_real(dir);
	struct stat status;
	return lstat(lock_path, &status) == 0 &&
	       (status.st_uid == geteuid() || str_equal(real, here));
}

static void search_above(const char *folder, struct lookup *lookup)
{
	SCOPED(str_drop) char *dir = path_dir(folder), *top = lockfile_work_tree(dir);
	for (; !lookup->pin && strlen(dir) > 1; str_replace(&dir, path_dir(dir))) {
		SCOPED(str_drop) char *path = path_join(dir, DEFAULT_LOCKFILE);
		if (top ? path_below(dir, top) != NULL : is_meant(dir, path))
			error_free(try_lockfile(path, path_below(folder, dir), lookup));
	}
}

void lookup_pin(const char *typed, struct lookup *out)
{
	SCOPED(str_drop) char *path = NULL;
	SCOPED(note_release) struct note note = { 0 };
	if (!*typed || location_kind_of(typed) != LOCATION_PATH)
		return;
	error_free(path_absolute(typed, &path));
	if (!path)
		return;
	out->folder = path_real(path);
	search_above(path, out);
	if (!str_equal(path, out->folder))
		search_above(out->folder, out);
	/* The lock file may have another name, or a link may have led away from its directory. */
	if (!out->pin && note_read((struct note_name){ out->folder, PULLED_BY }, &note)) {
		const char *lock_path = note_take_text(&note);
		out->trouble = try_lockfile(lock_path, note_take_text(&note), out);
	}
}

void lookup_release(struct lookup *lookup)
{
	lockfile_release(&lookup->lock);
	free(lookup->folder);
	error_free(lookup->trouble);
}

static bool has_baseline(const char *folder, const char *dataset_id)
{
	SCOPED(baseline_release) struct baseline baseline = { 0 };
	baseline_read((struct baseline_name){ folder, dataset_id }, &baseline);
	return baseline.version || baseline.unfinished;
}

/* A save follows links, and whoever chose the dataset may also have put a link in the folder. */
static struct error *check_links(const char *folder)
{
	return error_wrap(bounds_check_tree(folder, folder),
			  "cannot save to a dataset that only a lock file names");
}

/* A lock file that names the user's own folder, or a new dataset, must not cause an upload. */
static struct error *open_pinned(const struct lookup *lookup, struct dataset **out)
{
	SCOPED(str_drop) char *real = NULL, *id = NULL;
	TRY(places_find_dest(&lookup->lock, lookup->pin->dest, &real));
	TRY(places_open_dataset(&lookup->lock, lookup->pin, out));
	id = store_canonical_url((*out)->store);
	if (has_baseline(real, id))
		return check_links(real);
	return error_hint(
		error_new(ERR_CONFLICT,
			  "cannot save %s: %s pins it to %s, but it is not from there",
			  lookup->pin->dest, lookup->lock.path, (*out)->url),
		"'dsver pull' comes first; or name the dataset: dsver save DATASET SOURCE");
}

/* The folder's card has no say, since the card may have come with the folder from a stranger. */
static struct error *open_loaded(const char *folder, struct dataset **out)
{
	SCOPED(str_drop) char *id = NULL, *location = NULL;
	SCOPED(note_release) struct note note = { 0 };
	SCOPED(lockfile_release) struct lockfile lock = { 0 };
	if (!folder || !baseline_find_loaded(folder, &id, &location) || !location ||
	    !has_baseline(folder, id))
		return error_new(ERR_NOT_FOUND, "it is neither pinned nor loaded");
	if (!note_read((struct note_name){ folder, PULLED_BY }, &note))
		return dataset_open(location, out);
	/* The pin has gone, but the location may still be a lock file's choice. */
	TRY(lockfile_locate(note_take_text(&note), &lock));
	TRY(places_open_dataset(&lock, &(struct pin){ .dataset = location }, out));
	return check_links(folder);
}

struct error *lookup_home(const struct lookup *lookup, struct dataset **out)
{
	return lookup->pin ? open_pinned(lookup, out) : open_loaded(lookup->folder, out);
}

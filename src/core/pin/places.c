#include "core/pin/places.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/path.h"
#include "core/local/baseline.h"
#include "core/local/destination.h"
#include "store/location.h"

/* The topic of the note that says which lock file has pulled a folder. */
#define PULLED_BY "pulled by"

/* Resolves links only on the way to `dir`, so that the links below `dir` keep their names. */
static char *below_by_any_way(const char *path, const char *dir)
{
	for (const char *end = path; end; end = *end ? end + 1 + strcspn(end + 1, "/") : NULL) {
		SCOPED(str_drop)
		char *way = str_slice(path, (size_t)GREATER(end - path, 1)), *real = path_real(way);
		if (str_equal(real, dir))
			return str_copy(end + (*end == '/'));
	}
	return NULL;
}

struct error *places_name_dest(const struct lockfile *lock, const char *typed, char **out)
{
	SCOPED(str_drop) char *path = NULL;
	if (!str_is_utf8(typed) || location_is_remote(typed))
		return error_new(ERR_USAGE, "DEST must be a local path in UTF-8, not %s", typed);
	TRY(error_recast(path_absolute(typed, &path), ERR_NOT_FOUND, ERR_FAILED));
	*out = below_by_any_way(path, lock->dir);
	if (!*out)
		*out = path_tidy(typed);
	return NULL;
}

static char *relative_to(const char *path, const char *dir)
{
	SCOPED(str_drop) char *up = str_copy(""), *common = str_copy(dir), *rest = NULL;
	for (; !(rest = below_by_any_way(path, common)); str_replace(&common, path_dir(common)))
		str_replace(&up, path_join(up, ".."));
	SCOPED(str_drop) char *relative = path_join(up, rest);
	/* Without the dot, a name with a colon could pass for a URL. */
	return *relative && location_kind_of(relative) == LOCATION_PATH
		       ? TAKE(relative)
		       : str_format("./%s", relative);
}

char *places_name_dataset(const struct lockfile *lock, const char *typed, const char *key,
			  const struct dataset *dataset)
{
	/* On a cluster, a URL may be served by a mount that other machines lack. */
	if (location_is_remote(typed))
		return location_is_remote(dataset->url) ? location_without_profile(dataset->url)
							: path_join(typed, key);
	return *typed == '/' || location_kind_of(typed) != LOCATION_PATH
		       ? str_copy(dataset->url)
		       : relative_to(dataset->url, lock->dir);
}

static const char *fault_of(const struct lockfile *lock, const char *real)
{
	SCOPED(str_drop) char *own = path_real(lock->path), *level = str_copy(real);
	const char *within = path_below(real, lock->dir);
	if (path_below(own, real) || path_below(lock->dir, real))
		return "the lock file itself is there";
	for (struct stat status; strlen(level) > (within ? strlen(lock->dir) : 1);
	     str_replace(&level, path_dir(level))) {
		if (lstat(level, &status) == 0 && S_ISLNK(status.st_mode))
			return "a link on the way leads nowhere";
		if (path_enters_git(within ? within : real) || destination_is_repository(level))
			return "that is a part of a git repository's own directory";
	}
	return NULL;
}

struct error *places_find_dest(const struct lockfile *lock, const char *dest, char **out)
{
	SCOPED(str_drop) char *path = path_join(lock->dir, dest), *real = path_real(path);
	const char *fault = fault_of(lock, real);
	struct error *err =
		fault ? error_new(ERR_FAILED, "%s", fault) : bounds_check_way(lock->dir, path);
	if (!err && !bounds_hold(lock->dir, real))
		err = bounds_refuse(lock->dir, "a link", real);
	if (!err)
		*out = TAKE(real);
	return error_wrap(err, "%s cannot be a pin's DEST", path);
}

static char *locate_dataset(const struct lockfile *lock, const struct pin *pin)
{
	bool is_relative = location_kind_of(pin->dataset) == LOCATION_PATH && *pin->dataset != '/';
	return path_join(is_relative ? lock->dir : "", pin->dataset);
}

static struct error *connect_pin(const struct lockfile *lock, const struct pin *pin,
				 struct store **out)
{
	SCOPED(str_drop) char *location = locate_dataset(lock, pin);
	return store_connect_untrusted(location, out);
}

/* Only a dataset that overlaps the repository can hold links that came with the repository. */
static struct error *check_links(const char *repository, const char *location, const char *key,
				 struct dataset *dataset)
{
	SCOPED(str_drop) char *real = path_real(dataset->url), *part = path_join(real, key);
	TRY(bounds_check_way(repository, *location == '/' ? location : dataset->url));
	if (!path_below(real, repository) && !path_below(repository, real))
		return NULL;
	str_replace(&dataset->bounds, str_copy(repository));
	TRY(bounds_check_way(repository, part));
	return bounds_check_tree(repository, path_below(part, repository) ? part : repository);
}

/* Fails if a link at or below `key` in the dataset leads out of the lock file's repository. */
static struct error *confine(const struct lockfile *lock, const struct pin *pin, const char *key,
			     struct dataset *dataset)
{
	if (location_is_remote(pin->dataset) || *dataset->url != '/')
		return NULL;
	SCOPED(str_drop)
	char *repository = lockfile_repository(lock), *location = locate_dataset(lock, pin);
	return error_wrap(check_links(repository, location, key, dataset),
			  "a lock file cannot name %s", pin->dataset);
}

struct error *places_check_version(const struct lockfile *lock, const struct pin *pin,
				   struct dataset *dataset, const char *version)
{
	TRY(confine(lock, pin, RECORDS_DIR, dataset));
	return confine(lock, pin, version, dataset);
}

struct error *places_open_dataset(const struct lockfile *lock, const struct pin *pin,
				  struct dataset **out)
{
	SCOPED(store_drop) struct store *store = NULL;
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	TRY(connect_pin(lock, pin, &store));
	TRY(dataset_at(store, &dataset));
	TRY(confine(lock, pin, "", dataset));
	*out = TAKE(dataset);
	return NULL;
}

struct error *places_identify(const struct lockfile *lock, const struct pin *pin, char **out)
{
	SCOPED(store_drop) struct store *store = NULL;
	TRY(connect_pin(lock, pin, &store));
	*out = store_canonical_url(store);
	return NULL;
}

bool places_has_dataset(const struct lockfile *lock, const struct pin *pin,
			const struct store *store)
{
	SCOPED(store_drop) struct store *pinned = NULL;
	error_free(connect_pin(lock, pin, &pinned));
	return pinned && store_contains(store, pinned) && store_contains(pinned, store);
}

struct error *places_choose(const struct lockfile *lock, const char *typed, struct chosen_pins *out)
{
	SCOPED(str_drop) char *dest = NULL;
	SCOPED(store_drop) struct store *store = NULL;
	if (typed && !location_is_remote(typed))
		TRY(places_name_dest(lock, typed, &dest));
	for (struct pin *pin = lock->items; pin < lock->items + lock->count; pin++)
		if (!typed || (dest && path_below(pin->dest, dest)))
			ARRAY_PUSH(out, pin);
	if (!typed || out->count)
		return NULL;
	TRY(store_connect(typed, &store));
	for (struct pin *pin = lock->items; pin < lock->items + lock->count; pin++)
		if (places_has_dataset(lock, pin, store))
			ARRAY_PUSH(out, pin);
	return out->count ? NULL
			  : error_hint(error_new(ERR_NOT_FOUND, "%s has no pin for %s", lock->path,
						 dest ? typed : store_url(store)),
				       "'dsver pin' lists them");
}

void chosen_pins_release(struct chosen_pins *chosen)
{
	free(chosen->items);
	*chosen = (struct chosen_pins){ 0 };
}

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
static struct error *check_folder_links(const char *folder)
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
		return check_folder_links(real);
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
	return check_folder_links(folder);
}

struct error *lookup_home(const struct lookup *lookup, struct dataset **out)
{
	return lookup->pin ? open_pinned(lookup, out) : open_loaded(lookup->folder, out);
}

#include "core/pin/places.h"

#include "base/bounds.h"
#include "base/path.h"
#include "core/local/destination.h"
#include "store/location.h"

/* Resolves links only on the way to `dir`, so that the links below `dir` keep their names. */
static char *below_by_any_way(const char *path, const char *dir)
{
	for (const char *end = path; end; end = *end ? strchrnul(end + 1, '/') : NULL) {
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
		return location_is_remote(dataset->url) ? str_copy(dataset->url)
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

/*
 * A dataset that openly lies outside the repository cannot have links of the repository's making.
 */
static struct error *check_links(const char *repository, const char *location, const char *key,
				 struct dataset *dataset)
{
	SCOPED(str_drop)
	char *real = path_real(dataset->url), *part = path_join(real, key);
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

/* The pins of a lock file, in memory. lockfile_text.c reads and writes the file. */
#include "core/pin/lockfile.h"

#include "base/bounds.h"
#include "base/json.h"
#include "base/path.h"
#include "core/content/diff.h"

void pin_release(struct pin *pin)
{
	char *texts[] = { pin->dest,	pin->dataset, pin->selector, pin->as_of,
			  pin->version, pin->digest,  pin->comments };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		free(texts[i]);
	selection_release(&pin->selection);
	*pin = (struct pin){ 0 };
}

bool pin_names_same(const struct pin *one, const struct pin *other)
{
	static const char *const keys[] = { "dataset", "version", "digest", "include", "exclude" };
	json_auto_t *a = pin_to_json(one), *b = pin_to_json(other);
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		const json_t *x = json_object_get(a, keys[i]), *y = json_object_get(b, keys[i]);
		if ((x || y) && !json_equal(x, y))
			return false;
	}
	return true;
}

static json_t *patterns_to_json(const struct strlist *patterns)
{
	return patterns->count ? json_of_strings(patterns) : NULL;
}

static bool patterns_from_json(const json_t *array, struct strlist *out)
{
	json_to_strings(array, out);
	return !array || (json_is_array(array) && out->count == json_array_size(array));
}

json_t *pin_to_json(const struct pin *pin)
{
	return memory_check(json_pack(
		"{ss ss so* so* ss ss* so* so* ss ss}", "dest", pin->dest, "dataset", pin->dataset,
		"include", patterns_to_json(&pin->selection.include), "exclude",
		patterns_to_json(&pin->selection.exclude), "selector", pin->selector, "as-of",
		pin->as_of, "or-older", pin->or_older ? json_true() : NULL, "keep",
		pin->no_keep ? json_false() : NULL, "version", pin->version, "digest",
		pin->digest));
}

static bool is_digest(const char *text)
{
	const char *digits = str_after(text, DIGEST_PREFIX);
	return digits && strlen(text) == DIGEST_SIZE - 1 &&
	       !digits[strspn(digits, "0123456789abcdef")];
}

struct error *pin_from_json(const json_t *fields, struct pin *out)
{
	const char *dest, *dataset, *selector = "latest", *as_of = NULL, *version, *digest;
	int or_older = false, keep = true;
	static const char *const required[] = { "dest", "dataset", "version", "digest" };
	for (size_t i = 0; i < COUNT_OF(required); i++)
		if (!json_member_text(fields, required[i]))
			return error_new(ERR_FAILED, "it has no %s", required[i]);
	json_auto_t *copy = json_deep_copy(fields);
	if (json_unpack(copy, "{ss ss s?s s?s s?b s?b ss ss}", "dest", &dest, "dataset", &dataset,
			"selector", &selector, "as-of", &as_of, "or-older", &or_older, "keep",
			&keep, "version", &version, "digest", &digest) != 0)
		return error_new(ERR_FAILED, "one of its fields has the wrong kind of value");
	if (!is_digest(digest))
		return error_new(ERR_FAILED, "its digest is not valid");
	*out = (struct pin){ path_tidy(dest),	 str_copy(dataset),
			     str_copy(selector), str_copy(as_of),
			     str_copy(version),	 str_copy(digest),
			     or_older,		 !keep };
	if (!patterns_from_json(json_object_get(fields, "include"), &out->selection.include) ||
	    !patterns_from_json(json_object_get(fields, "exclude"), &out->selection.exclude))
		return error_new(ERR_FAILED,
				 "include and exclude must be lists, as in [\"*.csv\"]");
	return NULL;
}

char *lockfile_work_tree(const char *dir)
{
	SCOPED(str_drop) char *top = str_copy(dir);
	for (; strlen(top) > 1; str_replace(&top, path_dir(top)))
		if (path_exists(top, ".git"))
			return TAKE(top);
	return NULL;
}

char *lockfile_repository(const struct lockfile *lock)
{
	char *top = lockfile_work_tree(lock->dir);
	return top ? top : str_copy(lock->dir);
}

/* Stops at the top of a git work tree: a lock file further up, as in /tmp, could be anybody's. */
static char *find_nearest(void)
{
	SCOPED(str_drop)
	char *dir = realpath(".", NULL), *top = dir ? lockfile_work_tree(dir) : NULL;
	for (; top && path_below(dir, top); str_replace(&dir, path_dir(dir)))
		if (path_exists(dir, DEFAULT_LOCKFILE))
			return path_join(dir, DEFAULT_LOCKFILE);
	return NULL;
}

/* The shell passes a pipe as one of these links. */
static bool names_descriptor(const char *path)
{
	return str_after(path, "/dev/fd/") || str_after(path, "/proc/self/fd/") ||
	       str_equal(path, "/dev/stdin");
}

struct error *lockfile_locate(const char *path, struct lockfile *out)
{
	SCOPED(str_drop) char *nearest = path ? NULL : find_nearest();
	TRY(error_recast(path_absolute(path	 ? path
				       : nearest ? nearest
						 : DEFAULT_LOCKFILE,
				       &out->path),
			 ERR_NOT_FOUND, ERR_FAILED));
	SCOPED(str_drop) char *dir = path_dir(out->path);
	out->dir = path_real(dir);
	if (names_descriptor(out->path))
		return NULL;
	SCOPED(str_drop)
	char *repository = lockfile_repository(out),
	     *own = path_join(out->dir, path_base(out->path));
	return error_wrap(bounds_check_way(repository, own), "cannot use the lock file");
}

void lockfile_release(struct lockfile *lock)
{
	for (size_t i = 0; i < lock->count; i++)
		pin_release(&lock->items[i]);
	free(lock->items);
	free(lock->path);
	free(lock->dir);
	buffer_release(&lock->first_comments);
	buffer_release(&lock->last_comments);
	*lock = (struct lockfile){ 0 };
}

static size_t lower_bound(const struct lockfile *lock, const char *dest)
{
	return STR_LOWER_BOUND(lock->items, lock->count, dest, dest);
}

struct pin *lockfile_find(const struct lockfile *lock, const char *dest)
{
	size_t at = lower_bound(lock, dest);
	return at < lock->count && str_equal(lock->items[at].dest, dest) ? &lock->items[at] : NULL;
}

static const struct pin *find_nested(const struct lockfile *lock, const char *dest)
{
	SCOPED(str_drop) char *inside = str_format("%s/", dest), *dir = path_dir(dest);
	size_t at = lower_bound(lock, inside);
	if (at < lock->count && str_after(lock->items[at].dest, inside))
		return &lock->items[at];
	for (; *dir; str_replace(&dir, path_dir(dir)))
		if (lockfile_find(lock, dir))
			return lockfile_find(lock, dir);
	return NULL;
}

struct error *lockfile_put(struct lockfile *lock, struct pin *pin)
{
	if (!path_is_contained(pin->dest) || path_enters_git(pin->dest) ||
	    strlen(pin->dest) > MAX_PATH_BYTES)
		return error_new(ERR_FAILED,
				 "'%.200s' cannot be a pin's DEST: it has to lie below the lock "
				 "file's directory, and outside .git",
				 *pin->dest ? pin->dest : ".");
	const struct pin *nested = find_nested(lock, pin->dest);
	if (nested)
		return error_new(ERR_CONFLICT,
				 "%s and %s cannot both be pinned: one lies in the other",
				 nested->dest, pin->dest);
	struct pin *place = lockfile_find(lock, pin->dest);
	if (place) {
		str_replace(&pin->comments, TAKE(place->comments));
		pin_release(place);
	} else {
		size_t at = lower_bound(lock, pin->dest);
		ARRAY_PUSH(lock, *pin);
		place = &lock->items[at];
		memmove(place + 1, place, (lock->count - 1 - at) * sizeof(*place));
	}
	*place = *pin;
	*pin = (struct pin){ 0 };
	return NULL;
}

void lockfile_drop(struct lockfile *lock, struct pin *pin)
{
	pin_release(pin);
	memmove(pin, pin + 1, (size_t)(lock->items + --lock->count - pin) * sizeof(*pin));
}

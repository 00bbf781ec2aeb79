#include "core/pin/pin.h"

#include <inttypes.h>

#include "base/path.h"
#include "base/report.h"
#include "core/content/digest.h"
#include "core/local/baseline.h"
#include "core/local/destination.h"
#include "core/read/open.h"
#include "core/read/root.h"
#include "core/version/tag.h"
#include "store/location.h"

/*
 * The tag is named after the version, and stays when the pin moves on: older commits of the lock
 * file, and other branches, still name that version.
 */
static struct error *keep(struct dataset *dataset, const struct version *version)
{
	SCOPED(str_drop)
	char *tag = str_format(KEEP_TAG_PREFIX "%s", version->name), *tagged = NULL;
	if (version->archive) {
		report_warning("cannot keep version %s of %s from prunes: it is archived, and "
			       "takes no tag",
			       version->name, dataset->url);
		return NULL;
	}
	SCOPED(error_drop) struct error *unfit = tag_check_name(dataset, tag);
	if (unfit)
		str_replace(&tag, str_format(KEEP_TAG_PREFIX "%016" PRIx64,
					     hash_short(version->name, strlen(version->name))));
	TRY(tag_read(dataset, tag, &tagged));
	struct error *err =
		str_equal(tagged, version->name)
			? NULL
			: tag_set(dataset, (struct tag_change){ tag, version->name }, NULL);
	if (error_is(err, ERR_DENIED))
		report_warning("could not keep version %s of %s from prunes, as that takes write "
			       "access: %s",
			       version->name, dataset->url, err->message);
	return error_ignore(err, ERR_DENIED);
}

/* A pin whose version is chosen, and yet to be read and kept. */
struct fresh_pins {
	struct lockfile *lock;
	struct members members;
	struct strlist dests; /* one for each member */
	int64_t max_age;
};

static void fresh_pins_release(struct fresh_pins *fresh)
{
	members_release(&fresh->members);
	strlist_release(&fresh->dests);
}

static struct error *take_version(size_t index, void *arg)
{
	const struct fresh_pins *fresh = arg;
	const struct member *member = &fresh->members.items[index];
	struct pin *pin = lockfile_find(fresh->lock, fresh->dests.items[index]);
	SCOPED(version_release) struct version version = { 0 };
	SCOPED(content_drop) struct content *content = NULL;
	char digest[DIGEST_SIZE];
	TRY(member_read(member, &version));
	if (!str_is_utf8(version.name))
		return error_new(ERR_FAILED, "cannot pin version %s of %s: its name is not UTF-8",
				 version.name, member->dataset->url);
	TRY(content_of_version(member->dataset, &version, &content));
	for (size_t i = 0; i < version.files.count; i++)
		if (path_enters_git(version.files.items[i].path))
			return error_hint(error_new(ERR_FAILED,
						    "cannot pin version %s of %s: it has %s, and a "
						    "pull never writes to a .git",
						    version.name, member->dataset->url,
						    version.files.items[i].path),
					  "save it again with --exclude .git");
	TRY(content_hash_all(content));
	digest_of(content->files, digest);
	if (str_equal(pin->version, version.name) && !str_equal(pin->digest, digest))
		report_warning("version %s of %s has other bytes than were pinned before",
			       version.name, member->dataset->url);
	str_replace(&pin->version, str_copy(version.name));
	str_replace(&pin->digest, str_copy(digest));
	return NULL;
}

static struct error *keep_version(size_t index, void *arg)
{
	const struct fresh_pins *fresh = arg;
	const struct member *member = &fresh->members.items[index];
	return lockfile_find(fresh->lock, fresh->dests.items[index])->no_keep
		       ? NULL
		       : keep(member->dataset, &member->version);
}

/* No tag is set before all versions have been read. */
static struct error *complete(struct fresh_pins *fresh, struct strlist *set)
{
	TRY(pool_for_all(fresh->members.count, ROOT_WIDTH, take_version, fresh));
	TRY(pool_for_all(fresh->members.count, ROOT_WIDTH, keep_version, fresh));
	for (size_t i = 0; i < fresh->dests.count; i++)
		strlist_add(set, fresh->dests.items[i]);
	return NULL;
}

static struct error *check_dest(const struct lockfile *lock, const char *dest,
				const struct dataset *dataset)
{
	SCOPED(str_drop) char *path = NULL;
	SCOPED(target_release) struct target target = { 0 };
	TRY(places_find_dest(lock, dest, &path));
	return error_wrap(destination_find_safe(
				  &(struct destination){ NULL, path, .dataset = dataset->store },
				  true, &target),
			  "a pull would fail");
}

/* As with a load, one file goes into a directory that is named. */
static bool goes_inside(const struct lockfile *lock, const struct pin_request *request,
			const char *dest, const struct member *member)
{
	SCOPED(str_drop) char *path = path_join(lock->dir, dest);
	struct stat status;
	return request->recursive || (!member->version.tree && !lockfile_find(lock, dest) &&
				      (str_ends_with(request->dest, "/") ||
				       (stat(path, &status) == 0 && S_ISDIR(status.st_mode))));
}

static struct error *add_pin(struct fresh_pins *fresh, const struct pin_request *request,
			     const struct member *member)
{
	struct lockfile *lock = fresh->lock;
	const struct selector *selector = &request->selector;
	SCOPED(str_drop) char *given = NULL;
	if (request->dest)
		TRY(places_name_dest(lock, request->dest, &given));
	SCOPED(pin_release)
	struct pin pin = { given && !goes_inside(lock, request, given, member)
				   ? str_copy(given)
				   : path_join(given ? given : "", member_name(member)),
			   places_name_dataset(lock, request->location, member->key,
					       member->dataset),
			   str_copy(selector->version ? selector->version : "latest"),
			   str_copy(selector->as_of),
			   .or_older = selector->or_older,
			   .no_keep = request->no_keep };
	if (!str_is_utf8(pin.dest) || !str_is_utf8(pin.dataset) || !str_is_utf8(pin.selector))
		return error_new(ERR_FAILED, "cannot pin %s: its name is not UTF-8", pin.dataset);
	const struct pin *old = lockfile_find(lock, pin.dest);
	if (old && !request->dest && !places_has_dataset(lock, old, member->dataset->store))
		return error_hint(error_new(ERR_CONFLICT, "%s is pinned to another dataset, %s",
					    old->dest, old->dataset),
				  "name another DEST, or name that one to replace its pin");
	strlist_add(&fresh->dests, pin.dest);
	TRY(lockfile_put(lock, &pin));
	return check_dest(lock, fresh->dests.items[fresh->dests.count - 1], member->dataset);
}

struct error *pin_datasets(struct lockfile *lock, const struct pin_request *request,
			   struct strlist *set)
{
	SCOPED(fresh_pins_release) struct fresh_pins fresh = { lock };
	if (request->recursive) {
		TRY(root_discover(request->location, &fresh.members));
		TRY(root_resolve(&fresh.members, &request->selector));
		TRY(members_check_apart(&fresh.members));
	} else {
		TRY(root_of_one(request->location, &fresh.members));
		struct member *only = fresh.members.items;
		TRY(resolve(only->dataset, &request->selector, RECORD_HEADER, &only->version));
	}
	for (size_t i = 0; i < fresh.members.count; i++)
		TRY(add_pin(&fresh, request, &fresh.members.items[i]));
	return complete(&fresh, set);
}

static struct error *resolve_again(size_t index, void *arg)
{
	const struct fresh_pins *fresh = arg;
	struct member *member = &fresh->members.items[index];
	const struct pin *pin = lockfile_find(fresh->lock, fresh->dests.items[index]);
	return resolve(
		member->dataset,
		&(struct selector){ pin->selector, pin->as_of, fresh->max_age, pin->or_older },
		RECORD_HEADER, &member->version);
}

struct error *pin_again(struct lockfile *lock, const struct pin_request *request,
			struct strlist *set)
{
	SCOPED(fresh_pins_release)
	struct fresh_pins fresh = { lock, .max_age = request->selector.max_age };
	SCOPED(chosen_pins_release) struct chosen_pins chosen = { 0 };
	TRY(places_choose(lock, request->location, &chosen));
	for (size_t i = 0; i < chosen.count; i++) {
		chosen.items[i]->no_keep |= request->no_keep;
		strlist_add(&fresh.dests, chosen.items[i]->dest);
		ARRAY_PUSH(&fresh.members, (struct member){ str_copy("") });
		TRY(places_open_dataset(lock, chosen.items[i], &fresh.members.items[i].dataset));
	}
	TRY(pool_for_all(chosen.count, ROOT_WIDTH, resolve_again, &fresh));
	return complete(&fresh, set);
}

static struct error *take_input(struct lockfile *lock, const json_t *input, struct strlist *set)
{
	SCOPED(pin_release) struct pin pin = { 0 };
	TRY(pin_from_json(input, &pin));
	strlist_add(set, pin.dest);
	return lockfile_put(lock, &pin);
}

struct error *pin_inputs_of(struct lockfile *lock, const struct pin_request *request,
			    struct strlist *set)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(version_release) struct version version = { 0 };
	TRY(dataset_open(request->location, &dataset));
	TRY(resolve(dataset, &request->selector, RECORD_HEADER, &version));
	const json_t *inputs = json_object_get(version.manifest, "inputs");
	if (!json_array_size(inputs))
		return error_hint(error_new(ERR_NOT_FOUND, "version %s of %s has no inputs",
					    version.name, dataset->url),
				  "'dsver save --inputs' records them");
	for (size_t i = 0; i < json_array_size(inputs); i++)
		TRY(error_wrap(take_input(lock, json_array_get(inputs, i), set),
			       "cannot pin the inputs of version %s", version.name));
	return NULL;
}

static void warn_if_not_pulled(const struct lockfile *lock, const struct pin *pin,
			       const struct dataset *dataset)
{
	SCOPED(str_drop)
	char *path = path_join(lock->dir, pin->dest), *real = path_real(path),
	     *id = store_canonical_url(dataset->store);
	SCOPED(baseline_release) struct baseline baseline = { 0 };
	baseline_read((struct baseline_name){ real, id }, &baseline);
	if (baseline.version && !str_equal(baseline.version, pin->version))
		report_warning(
			"the input %s is recorded as %s, as pinned, but that folder holds %s",
			pin->dest, pin->version, baseline.version);
}

/* The version may be read from anywhere, so a path relative to the lock file is made absolute. */
struct error *pin_read_inputs(const char *lock_path, json_t *inputs)
{
	SCOPED(lockfile_release) struct lockfile lock = { 0 };
	TRY(lockfile_open(lock_path, &lock));
	for (struct pin *pin = lock.items; pin < lock.items + lock.count; pin++) {
		SCOPED(dataset_drop) struct dataset *dataset = NULL;
		TRY(places_open_dataset(&lock, pin, &dataset));
		warn_if_not_pulled(&lock, pin, dataset);
		str_replace(&pin->dataset,
			    places_name_dataset(
				    &lock, location_is_remote(pin->dataset) ? pin->dataset : "/",
				    "", dataset));
		if (!str_is_utf8(pin->dataset))
			return error_new(ERR_FAILED,
					 "cannot record %s as an input: its name is not UTF-8",
					 pin->dataset);
		json_array_append_new(inputs, pin_to_json(pin));
	}
	return NULL;
}

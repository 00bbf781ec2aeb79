#include "core/pin/pin.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/lock.h"
#include "base/path.h"
#include "base/report.h"
#include "core/content/diff.h"
#include "core/dataset/hint.h"
#include "core/local/baseline.h"
#include "core/local/destination.h"
#include "core/pin/pull.h"
#include "core/read/open.h"
#include "core/read/root.h"
#include "core/version/tag.h"
#include "store/location.h"

/*
 * Tags a version, so that prunes keep it. The tag stays when the pin moves on: older commits of the
 * lock file, and other branches, still name the version.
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

/* Pins whose versions are chosen, and have yet to be read and tagged. */
struct fresh_pins {
	struct lockfile *lock;
	struct members members;
	struct strlist dests; /* a DEST for each member */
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
	TRY(content_of_matching(member->dataset, &version, &pin->selection, &content));
	EACH_FILE (file, content->files)
		if (path_enters_git(file->path))
			return error_hint(error_new(ERR_FAILED,
						    "cannot pin version %s of %s: it has %s, and a "
						    "pull never writes to a .git",
						    version.name, member->dataset->url, file->path),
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

/* As in a load, a version that is one file goes inside a DEST that is a directory. */
static bool goes_inside(const struct lockfile *lock, const struct pin_request *request,
			const char *dest, const struct member *member)
{
	SCOPED(str_drop) char *path = path_join(lock->dir, dest);
	struct stat status;
	return request->recursive || (!member->version.tree && !lockfile_find(lock, dest) &&
				      (str_ends_with(request->dest, "/") ||
				       (stat(path, &status) == 0 && S_ISDIR(status.st_mode))));
}

static void set_selector(struct pin *pin, const struct selector *selector)
{
	str_replace(&pin->selector, str_copy(selector->version ? selector->version : "latest"));
	str_replace(&pin->as_of, str_copy(selector->as_of));
	pin->or_older = selector->or_older;
}

static struct error *add_patterns(const struct strlist *patterns, struct strlist *out)
{
	for (size_t i = 0; i < patterns->count; i++) {
		if (!str_is_utf8(patterns->items[i]))
			return error_new(ERR_USAGE, "a pin's pattern must be UTF-8, unlike %s",
					 patterns->items[i]);
		strlist_add(out, patterns->items[i]);
	}
	return NULL;
}

/* A pin has one selection, which can stand for a scope's parts only if no part has an exclude. */
static struct error *take_scope(const struct scope *scope, struct pin *pin)
{
	for (size_t i = 0; i < scope->count; i++) {
		const struct selection *part = &scope->items[i].selection;
		if (scope->count > 1 && part->exclude.count)
			return error_hint(error_new(ERR_FAILED,
						    "cannot pin what %s holds: it was loaded in "
						    "several parts, with --exclude",
						    pin->dest),
					  "name the part with --include and --exclude");
		TRY(add_patterns(&part->include, &pin->selection.include));
		TRY(add_patterns(&part->exclude, &pin->selection.exclude));
	}
	return NULL;
}

/* Each pattern is tried on each file of the version, so the patterns have to be few. */
#define MAX_ADDED_PATTERNS 100

static char *pattern_for(const char *path)
{
	SCOPED(buffer_release) struct buffer pattern = { 0 };
	for (; *path; path++)
		buffer_format(&pattern, "%s%c", strchr("*?[\\", *path) ? "\\" : "", *path);
	return buffer_take(&pattern);
}

/* A directory that is empty in the folder may have files in the rest of the version. */
static struct error *has_files_below(const struct baseline *baseline, struct dataset *dataset,
				     const char *dir, bool *out)
{
	SCOPED(strlist_release) struct strlist within = { 0 };
	SCOPED(reply_release) struct reply reply = { 0 };
	strlist_add(&within, dir);
	TRY(inquire(informant_of(dataset), (struct inquiry){ baseline->version, .within = &within },
		    &reply));
	*out = filelist_below(&reply.files, dir).count > 0;
	return NULL;
}

/*
 * What the user has saved beside the part that was loaded belongs to the pin too. The folder's
 * scope grows with the pin, as in a pull, or another cache would take those files for new ones.
 */
static struct error *take_saved_beside(struct baseline_name name, struct baseline *baseline,
				       struct dataset *dataset, struct pin *pin,
				       bool has_pins_scope)
{
	SCOPED(scope_release) struct scope pinned = { 0 }, allowed = { 0 };
	scope_set(&pinned, &pin->selection);
	scope_set(&allowed, &(struct selection){ .exclude = pin->selection.exclude });
	const char *left_out = NULL;
	size_t added = 0;
	EACH_FILE (file, &baseline->files) {
		if (scope_takes(&baseline->scope, file) || scope_takes(&pinned, file))
			continue;
		bool is_others = false;
		if (file->is_dir)
			TRY(has_files_below(baseline, dataset, file->path, &is_others));
		if (is_others)
			continue;
		if (scope_takes(&allowed, file) && added++ < MAX_ADDED_PATTERNS)
			strlist_take(&pin->selection.include, pattern_for(file->path));
		else
			left_out = file->path;
	}
	if (left_out)
		report_warning("the pin of %s leaves out files that were saved from there, such as "
			       "%s; pin it again with other patterns to cover those",
			       pin->dest, left_out);
	if (added && has_pins_scope)
		baseline_rescope(name, baseline, &pin->selection);
	return NULL;
}

/* Gives `member` the version that the DEST holds, if any, in place of the latest version. */
static struct error *take_held(const struct lockfile *lock, struct member *member, struct pin *pin)
{
	SCOPED(str_drop)
	char *path = path_join(lock->dir, pin->dest),
	     *id = store_canonical_url(member->dataset->store);
	SCOPED(version_release) struct version held = { 0 };
	size_t changes = 0;
	SCOPED(status_release)
	struct status status = { { .name = path,
				   .dataset_id = id,
				   .digest = "",
				   .informant = informant_of(member->dataset) },
				 .visit = diff_count,
				 &changes };
	TRY(status_find(&status));
	if (!status.baseline.version)
		return NULL;
	if (!str_equal(status.baseline.version, member->version.name)) {
		struct error *err =
			resolve(member->dataset, &(struct selector){ status.baseline.version },
				RECORD_HEADER, &held);
		if (error_is(err, ERR_NOT_FOUND))
			str_replace(&err->hint,
				    str_copy("--version latest pins the latest instead"));
		TRY(error_wrap(err, "cannot pin what %s holds", pin->dest));
		report_warning("%s is pinned to the version that it holds; --version latest pins "
			       "%s instead",
			       pin->dest, member->version.name);
		version_release(&member->version);
		version_move(&held, &member->version);
	}
	TRY(baseline_complete(&status.baseline, status.place.informant));
	if (!selection_is_given(&pin->selection)) {
		TRY(take_scope(&status.baseline.scope, pin));
		TRY(take_saved_beside((struct baseline_name){ status.folder, id }, &status.baseline,
				      member->dataset, pin, true));
	}
	if (status.baseline.listed)
		TRY(status_against_baseline(&status));
	if (changes)
		report_warning("%s has unsaved changes, which the pin does not cover; saving the "
			       "folder moves its pin",
			       pin->dest);
	return NULL;
}

static struct error *add_pin(struct fresh_pins *fresh, const struct pin_request *request,
			     struct member *member)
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
			   .no_keep = request->no_keep };
	set_selector(&pin, selector);
	if (!str_is_utf8(pin.dest) || !str_is_utf8(pin.dataset) || !str_is_utf8(pin.selector))
		return error_new(ERR_FAILED, "cannot pin %s: its name is not UTF-8", pin.dataset);
	const struct pin *old = lockfile_find(lock, pin.dest);
	if (old && !request->dest && !places_has_dataset(lock, old, member->dataset->store))
		return error_hint(error_new(ERR_CONFLICT, "%s is pinned to another dataset, %s",
					    old->dest, old->dataset),
				  "name another DEST, or name that one to replace its pin");
	TRY(add_patterns(&request->selection.include, &pin.selection.include));
	TRY(add_patterns(&request->selection.exclude, &pin.selection.exclude));
	strlist_add(&fresh->dests, pin.dest);
	TRY(lockfile_put(lock, &pin));
	struct pin *added = lockfile_find(lock, fresh->dests.items[fresh->dests.count - 1]);
	TRY(check_dest(lock, added->dest, member->dataset));
	bool chooses = selector->version || selector->as_of || selector->max_age;
	if (!chooses && !request->recursive)
		TRY(take_held(lock, member, added));
	return places_check_version(lock, added, member->dataset, member->version.name);
}

/* A lock file is for all who have the repository, so it holds nobody's profile. */
static void warn_of_profile(const char *location)
{
	SCOPED(str_drop) char *plain = location_without_profile(location);
	SCOPED(location_release) struct location url = { 0 };
	if (str_equal(plain, location))
		return;
	error_free(location_parse(location, &url));
	report_warning("a lock file names no profile; to pull with this one, add s3://%s to "
		       "DSVER_TRUSTED_HOSTS",
		       url.authority);
}

struct error *pin_datasets(struct lockfile *lock, const struct pin_request *request,
			   struct strlist *set)
{
	SCOPED(fresh_pins_release) struct fresh_pins fresh = { lock };
	TRY(members_find(request->location, request->recursive, &fresh.members));
	TRY(members_resolve(&fresh.members, &request->selector, RECORD_HEADER));
	TRY(members_check_apart(&fresh.members));
	for (size_t i = 0; i < fresh.members.count; i++)
		TRY(add_pin(&fresh, request, &fresh.members.items[i]));
	warn_of_profile(request->location);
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
	const struct selector *selector = &request->selector;
	SCOPED(fresh_pins_release) struct fresh_pins fresh = { lock, .max_age = selector->max_age };
	SCOPED(chosen_pins_release) struct chosen_pins chosen = { 0 };
	TRY(places_choose(lock, request->location, &chosen));
	for (size_t i = 0; i < chosen.count; i++) {
		chosen.items[i]->no_keep |= request->no_keep;
		if (selector->version || selector->as_of || selector->or_older)
			set_selector(chosen.items[i], selector);
		strlist_add(&fresh.dests, chosen.items[i]->dest);
		ARRAY_PUSH(&fresh.members, (struct member){ str_copy("") });
		TRY(places_open_dataset(lock, chosen.items[i], &fresh.members.items[i].dataset));
	}
	TRY(pool_for_all(chosen.count, ROOT_WIDTH, resolve_again, &fresh));
	return complete(&fresh, set);
}

bool pin_follows_latest(const struct pin *pin)
{
	uint64_t steps;
	return !pin->as_of && selector_counts_back(pin->selector, &steps) && !steps;
}

/* A selector that can never name the new version would make `pin --update` undo the move. */
static void bring_selector(struct pin *pin, const char *version)
{
	uint64_t steps;
	bool is_fixed = pin->as_of || name_time(pin->selector) != TIME_NONE ||
			str_equal(pin->selector, pin->version) ||
			str_after(pin->selector, KEEP_TAG_PREFIX) ||
			(selector_counts_back(pin->selector, &steps) && steps);
	if (is_fixed)
		set_selector(pin, &(struct selector){ version });
}

struct error *pin_follow_save(const char *lock_path, const char *dest,
			      const struct dataset *dataset, const char *version)
{
	SCOPED(lockfile_release) struct lockfile lock = { 0 };
	SCOPED(fresh_pins_release) struct fresh_pins fresh = { &lock };
	SCOPED(strlist_release) struct strlist set = { 0 };
	SCOPED(fd_drop) int turn = -1;
	TRY(lockfile_locate(lock_path, &lock));
	TRY(lock_directory(lock.dir, &turn));
	TRY(lockfile_read(&lock));
	struct pin *pin = lockfile_find(&lock, dest);
	if (!pin || !places_has_dataset(&lock, pin, dataset->store))
		return NULL;
	strlist_add(&fresh.dests, dest);
	ARRAY_PUSH(&fresh.members, (struct member){ str_copy(""), dataset_clone(dataset) });
	struct member *only = fresh.members.items;
	TRY(resolve(only->dataset, &(struct selector){ version }, RECORD_HEADER, &only->version));
	if (!str_equal(pin->version, version))
		bring_selector(pin, version);
	SCOPED(str_drop) char *path = path_join(lock.dir, dest), *real = path_real(path);
	SCOPED(str_drop) char *id = store_canonical_url(dataset->store);
	SCOPED(baseline_release) struct baseline baseline = { 0 };
	SCOPED(scope_release) struct scope pinned = { 0 };
	struct baseline_name name = { real, id };
	scope_set(&pinned, &pin->selection);
	if (selection_is_given(&pin->selection))
		baseline_read(name, &baseline);
	TRY(take_saved_beside(name, &baseline, only->dataset, pin,
			      scope_equal(&pinned, &baseline.scope)));
	/* A save may delete all that a pattern had matched, which deserves no warning. */
	SCOPED(unmatched_drop)
	struct unmatched *quiet = pin->selection.unmatched =
		unmatched_new(&pin->selection.include, &pin->selection.exclude, SIZE_MAX);
	TRY(complete(&fresh, &set));
	return lockfile_write(&lock);
}

/* Only warns if the version has gone or is out of reach: the pin still records what was used. */
static struct error *keep_input(const struct lockfile *lock, const struct pin *pin)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(version_release) struct version version = { 0 };
	struct error *err = places_open_dataset(lock, pin, &dataset);
	if (!err)
		err = resolve(dataset, &(struct selector){ pin->version }, RECORD_HEADER, &version);
	if (!error_is(err, ERR_NOT_FOUND) && !error_is(err, ERR_DENIED))
		return err ? err : keep(dataset, &version);
	report_warning("could not keep the input %s from prunes: %s", pin->dest, err->message);
	error_free(err);
	return NULL;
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
	for (size_t i = 0; i < set->count; i++) {
		struct pin *pin = lockfile_find(lock, set->items[i]);
		pin->no_keep |= request->no_keep;
		if (!pin->no_keep)
			TRY(keep_input(lock, pin));
	}
	return NULL;
}

/* With no folder, the data was read in place or on another machine, and cannot be checked. */
static struct error *check_as_pinned(const struct lockfile *lock, const struct pin *pin)
{
	SCOPED(str_drop) char *path = path_join(lock->dir, pin->dest);
	size_t changes = 0;
	if (access(path, F_OK) == 0)
		TRY(pull_status(lock, pin, (struct status){ .visit = diff_count, &changes }));
	if (!changes)
		return NULL;
	SCOPED(str_drop) char *word = hint_operand(path);
	return error_hint(error_new(ERR_CONFLICT,
				    "cannot record %s as an input: it is not as pinned", pin->dest),
			  "'dsver status' lists what differs; 'dsver pull' fetches the pinned "
			  "version, and 'dsver save %s' saves and pins your changes",
			  word);
}

/* The version may be read from anywhere, so a path relative to the lock file is made absolute. */
struct error *pin_read_inputs(const char *lock_path, json_t *inputs)
{
	SCOPED(lockfile_release) struct lockfile lock = { 0 };
	TRY(lockfile_open(lock_path, &lock));
	for (struct pin *pin = lock.items; pin < lock.items + lock.count; pin++) {
		SCOPED(dataset_drop) struct dataset *dataset = NULL;
		TRY(places_open_dataset(&lock, pin, &dataset));
		TRY(check_as_pinned(&lock, pin));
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

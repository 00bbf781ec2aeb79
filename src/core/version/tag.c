#include "core/version/tag.h"

#include <ctype.h>
#include <strings.h>

#include "base/interrupt.h"
#include "base/path.h"
#include "base/pool.h"
#include "base/report.h"
#include "core/dataset/discover.h"
#include "core/dataset/trial.h"
#include "core/version/version.h"

#define MAX_TAG_BYTES 128
#define WAIT_FOR_UNTAGGING (10 * SECOND)
#define POLL_EVERY (SECOND / 10)

static const char *fault_of_name(const struct dataset *dataset, const char *name)
{
	static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				      "0123456789._+-=";
	int64_t time;
	if (!strcasecmp(name, "latest") || !strcasecmp(name, "none") || str_after(name, "latest~"))
		return "it looks like a selector";
	if (timestamp_parse(name, &time))
		return "it looks like a version or a time";
	if (name[strspn(name, allowed)] || !isalnum((unsigned char)*name))
		return "a tag starts with a letter or digit, and may go on with . _ + - = too";
	if (strlen(name) > MAX_TAG_BYTES)
		return "it is longer than the limit of 128 characters";
	if (str_equal(name, dataset->name))
		return "it is the dataset's name, and Kedro would take its record for data";
	return NULL;
}

struct error *tag_check_name(const struct dataset *dataset, const char *name)
{
	const char *fault = fault_of_name(dataset, name);
	return fault ? error_new(ERR_USAGE, "'%.150s' cannot be a tag: %s", name, fault) : NULL;
}

static struct error *is_stored(struct dataset *dataset, const char *version, bool *out)
{
	struct error *err = store_find(dataset->store, version, &(struct store_info){ 0 });
	*out = !err;
	return error_ignore(err, ERR_NOT_FOUND);
}

/*
 * A record that was written by hand may spell its version in any way that --version takes. Such a
 * spelling must match a folder, or the tag would quietly protect nothing.
 */
static struct error *version_in(struct dataset *dataset, const char *name, const json_t *header,
				char **out)
{
	const char *text = record_is(header, "tag") ? record_text(header, "version") : NULL;
	SCOPED(str_drop) char *trimmed = str_trim(text ? text : ""), *clean = path_tidy(trimmed);
	char respelled[NAME_SIZE];
	const char *spellings[] = { text, clean,
				    name_from_text(clean, respelled) ? respelled : NULL };
	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		const char *version = spellings[i];
		if (!version || !*version || *version == '.' || strchr(version, '/'))
			continue;
		bool found = !i && name_time(version) != TIME_NONE;
		if (!found)
			TRY(is_stored(dataset, version, &found));
		if (found) {
			*out = str_copy(version);
			return NULL;
		}
	}
	return error_new(ERR_DAMAGED, "the tag %s of %s names no version", name, dataset->url);
}

static struct error *read_record(struct dataset *dataset, const char *name, char **version,
				 bool *torn)
{
	SCOPED(str_drop) char *key = path_join(TAGS_DIR, name);
	SCOPED(record_release) struct record record = { 0 };
	TRY(record_read_torn(dataset->store, key, RECORD_HEADER, &record, torn));
	return record.header ? version_in(dataset, name, record.header, version) : NULL;
}

struct error *tag_read(struct dataset *dataset, const char *name, char **version)
{
	bool torn;
	*version = NULL;
	return fault_of_name(dataset, name) ? NULL : read_record(dataset, name, version, &torn);
}

/* Where the file system ignores case, the record of another tag would answer to this name. */
static struct error *check_no_twin(struct dataset *dataset, const char *name)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	SCOPED(str_drop) char *key = path_join(TAGS_DIR, name);
	if (!store_traits(dataset->store)->may_fold_names)
		return NULL;
	TRY(store_list_names(dataset->store, TAGS_DIR, &names));
	for (size_t i = 0; strlist_find(&names, name) < 0 && i < names.count; i++) {
		if (strcasecmp(names.items[i], name) != 0)
			continue;
		struct error *err = store_stat(dataset->store, key, &(struct store_info){ 0 });
		return err ? error_ignore(err, ERR_NOT_FOUND)
			   : error_new(ERR_CONFLICT,
				       "%s has a tag %s, which this file system takes for %s",
				       dataset->url, names.items[i], name);
	}
	return NULL;
}

static struct error *is_live(struct dataset *dataset, const struct claim *claim, bool *out)
{
	int64_t now;
	TRY(trial_store_time(dataset, &now));
	*out = now - claim->modified <= dataset->lease;
	return NULL;
}

/*
 * A forced prune reads the tags and then deletes those of its version, and would take along one
 * that was moved in between. So while it has an `untag` claim, taggers stand back.
 */
static struct error *find_untagging(struct dataset *dataset, const char *name,
				    const struct claims *claims, bool *out)
{
	for (size_t i = 0; !*out && i < claims->count; i++) {
		SCOPED(str_drop) char *tagged = NULL;
		if (claims->items[i].kind != CLAIM_UNTAG)
			continue;
		TRY(is_live(dataset, &claims->items[i], out));
		TRY(error_ignore(tag_read(dataset, name, &tagged), ERR_DAMAGED));
		*out |= str_equal(tagged, claims->items[i].version);
	}
	return NULL;
}

/* A prune that claimed the version before we did may not have seen our claim. */
static struct error *check_taggable(struct dataset *dataset, const char *name,
				    const struct claims *claims)
{
	SCOPED(version_release) struct version version = { 0 };
	TRY(version_look(dataset, name, (struct look){ 0 }, &version));
	if (version.state != VERSION_VISIBLE)
		return error_new(ERR_NOT_FOUND, "cannot tag version %s of %s: it is gone", name,
				 dataset->url);
	if (claims_have(claims, name, CLAIM_REMOVE))
		return error_new(ERR_CONFLICT,
				 "cannot tag version %s of %s: a prune is removing it", name,
				 dataset->url);
	return NULL;
}

static struct error *write_tag(struct dataset *dataset, const char *name, const char *version,
			       bool move)
{
	SCOPED(str_drop) char *key = path_join(TAGS_DIR, name);
	SCOPED(str_drop) char *tagged = NULL;
	json_auto_t *header = record_header("tag", NULL), *standing = NULL;
	record_set(header, "version", version);
	if (move)
		return record_write(dataset->store, key, &(struct record){ header }, WRITE_REPLACE);
	/* Looking first keeps a tag in place also where the server ignores create-if-absent. */
	TRY(tag_read(dataset, name, &tagged));
	if (!tagged) {
		TRY(record_create(dataset, key, &(struct record){ header }, &standing));
		TRY(version_in(dataset, name, standing, &tagged));
	}
	if (str_equal(tagged, version))
		return NULL;
	return error_hint(error_new(ERR_CONFLICT, "the tag %s of %s already names %s", name,
				    dataset->url, tagged),
			  "--force moves it");
}

static struct error *try_to_set(struct dataset *dataset, const char *name, const char *version,
				bool move, bool *must_wait)
{
	SCOPED(claims_release) struct claims claims = { 0 };
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *claim = claim_key(version, token, CLAIM_TAG);
	struct error *err = store_touch(dataset->store, claim);
	if (!err)
		err = claims_list(dataset, &claims);
	if (!err)
		err = check_taggable(dataset, version, &claims);
	if (!err)
		err = find_untagging(dataset, name, &claims, must_wait);
	if (!err && !*must_wait) {
		unsigned unanswered = store_unanswered(dataset->store);
		err = write_tag(dataset, name, version, move);
		bool may_be_torn =
			store_traits(dataset->store)->torn_records && !error_is(err, ERR_CONFLICT);
		/* While the tag may yet land, the claim goes on protecting the version. */
		if (err && (may_be_torn || store_unanswered(dataset->store) != unanswered))
			return err;
	}
	INTERRUPT_HOLD_OFF();
	error_free(store_remove(dataset->store, claim));
	return err;
}

struct error *tag_set(struct dataset *dataset, const char *name, const char *version, bool move)
{
	TRY(tag_check_name(dataset, name));
	TRY(check_no_twin(dataset, name));
	TRY(discover_check_outside(dataset->store));
	for (int64_t deadline = clock_elapsed() + WAIT_FOR_UNTAGGING; clock_elapsed() < deadline;) {
		bool must_wait = false;
		TRY(try_to_set(dataset, name, version, move, &must_wait));
		if (!must_wait)
			return NULL;
		TRY(clock_sleep(POLL_EVERY + random_below(4 * POLL_EVERY)));
	}
	return error_hint(error_new(ERR_CONFLICT,
				    "cannot set the tag %s of %s: a forced prune is "
				    "deleting tags",
				    name, dataset->url),
			  "try again; if that prune was killed, run it again first");
}

struct error *tag_delete(struct dataset *dataset, const char *name)
{
	TRY(tag_check_name(dataset, name));
	TRY(check_no_twin(dataset, name));
	TRY(discover_check_outside(dataset->store));
	SCOPED(str_drop) char *key = path_join(TAGS_DIR, name);
	struct store_info info;
	struct error *err = store_stat(dataset->store, key, &info);
	if (error_catch(&err, ERR_NOT_FOUND))
		return error_new(ERR_NOT_FOUND, "%s has no tag %s", dataset->url, name);
	return err ? err : store_remove(dataset->store, key);
}

/* A tagger that listed the claims before ours was written has not seen it, and must end first. */
static struct error *await_taggers(struct dataset *dataset)
{
	for (;;) {
		SCOPED(claims_release) struct claims claims = { 0 };
		bool live = false;
		TRY(claims_list(dataset, &claims));
		for (size_t i = 0; !live && i < claims.count; i++)
			if (claims.items[i].kind == CLAIM_TAG)
				TRY(is_live(dataset, &claims.items[i], &live));
		if (!live)
			return NULL;
		TRY(clock_sleep(POLL_EVERY));
	}
}

static struct error *delete_under_claim(struct dataset *dataset, const char *version)
{
	SCOPED(tags_release) struct tags tags = { 0 };
	SCOPED(strlist_release) struct strlist keys = { 0 };
	TRY(await_taggers(dataset));
	TRY(tags_read_strictly(dataset, &tags));
	tags_on(&tags, version, &keys);
	for (size_t i = 0; i < keys.count; i++)
		str_replace(&keys.items[i], path_join(TAGS_DIR, keys.items[i]));
	return store_remove_files(dataset->store, &keys);
}

struct error *tags_delete_on(struct dataset *dataset, const char *version)
{
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *claim = claim_key(version, token, CLAIM_UNTAG);
	unsigned unanswered = store_unanswered(dataset->store);
	struct error *err = store_touch(dataset->store, claim);
	if (!err)
		err = delete_under_claim(dataset, version);
	/* While a deletion may yet land, the claim goes on keeping taggers away. */
	if (err && store_unanswered(dataset->store) != unanswered)
		return err;
	INTERRUPT_HOLD_OFF();
	return error_first(err, store_remove(dataset->store, claim));
}

struct tag_reading {
	struct dataset *dataset;
	struct tags *tags;
	bool strictly;
};

/* A record that is half-written is no damage while some tagger may be writing it. */
static struct error *judge_torn(struct dataset *dataset, struct tag *tag)
{
	SCOPED(claims_release) struct claims claims = { 0 };
	bool torn;
	TRY(claims_list(dataset, &claims));
	TRY(read_record(dataset, tag->name, &tag->version, &torn));
	for (size_t i = 0; i < claims.count; i++)
		torn &= claims.items[i].kind != CLAIM_TAG;
	return torn ? error_new(ERR_DAMAGED, "the tag %s of %s is cut short", tag->name,
				dataset->url)
		    : NULL;
}

static struct error *read_one(size_t index, void *arg)
{
	const struct tag_reading *reading = arg;
	struct tag *tag = &reading->tags->items[index];
	bool torn = false;
	struct error *err = read_record(reading->dataset, tag->name, &tag->version, &torn);
	if (!err && torn && reading->strictly)
		err = judge_torn(reading->dataset, tag);
	if (!error_is(err, ERR_DAMAGED))
		return err;
	if (reading->strictly)
		return error_hint(err,
				  "nothing is pruned until %s/" TAGS_DIR "/%s is mended or deleted",
				  reading->dataset->url, tag->name);
	report_warning("%s", err->message);
	return error_ignore(err, ERR_DAMAGED);
}

struct tag_listing {
	struct strlist names, dirs;
};

static void tag_listing_release(struct tag_listing *listing)
{
	strlist_release(&listing->names);
	strlist_release(&listing->dirs);
}

/* Any name counts, also one that dsver would not give: whoever made it meant to keep a version. */
static struct error *note_tag(const char *name, const struct store_info *info, void *arg)
{
	struct tag_listing *listing = arg;
	if (*name != '.' && !str_ends_with(name, STORE_PLACEHOLDER_SUFFIX))
		strlist_add(info->kind == STORE_DIR ? &listing->dirs : &listing->names, name);
	return NULL;
}

static int compare_versions(const void *a, const void *b)
{
	const struct tag *one = a, *other = b;
	int order = strcmp(one->version, other->version);
	return order ? order : strcmp(one->name, other->name);
}

static void index_by_version(struct tags *tags)
{
	size_t kept = 0;
	tags->by_version = memory_zeroed(tags->count, sizeof(*tags->by_version));
	for (size_t i = 0; i < tags->count; i++) {
		if (tags->items[i].version) {
			tags->by_version[kept] = tags->items[i];
			tags->items[kept++] = tags->items[i];
		} else {
			free(tags->items[i].name);
		}
	}
	tags->count = kept;
	qsort(tags->by_version, kept, sizeof(*tags->by_version), compare_versions);
}

static struct error *read_all(struct dataset *dataset, bool strictly, struct tags *out)
{
	SCOPED(tag_listing_release) struct tag_listing listing = { 0 };
	tags_release(out);
	TRY(store_list(dataset->store, TAGS_DIR, &(struct store_query){ 0 }, note_tag, &listing));
	if (strictly && listing.dirs.count)
		return error_new(ERR_DAMAGED, "%s/" TAGS_DIR "/%s is a directory, not a tag",
				 dataset->url, listing.dirs.items[0]);
	strlist_sort(&listing.names);
	for (size_t i = 0; i < listing.names.count; i++)
		ARRAY_PUSH(out, (struct tag){ .name = TAKE(listing.names.items[i]) });
	struct error *err = pool_for(out->count, store_traits(dataset->store)->width, read_one,
				     &(struct tag_reading){ dataset, out, strictly });
	index_by_version(out);
	return err;
}

struct error *tags_read(struct dataset *dataset, struct tags *out)
{
	return read_all(dataset, false, out);
}

struct error *tags_read_strictly(struct dataset *dataset, struct tags *out)
{
	return read_all(dataset, true, out);
}

bool tags_on(const struct tags *tags, const char *version, struct strlist *out)
{
	size_t low = 0, high = version ? tags->count : 0;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (strcmp(tags->by_version[middle].version, version) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	size_t end = low;
	for (; end < tags->count && str_equal(tags->by_version[end].version, version); end++)
		if (out)
			strlist_add(out, tags->by_version[end].name);
	return end > low;
}

void tags_release(struct tags *tags)
{
	for (size_t i = 0; i < tags->count; i++) {
		free(tags->items[i].name);
		free(tags->items[i].version);
	}
	free(tags->items);
	free(tags->by_version);
	*tags = (struct tags){ 0 };
}

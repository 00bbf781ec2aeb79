#include "core/version/tag.h"

#include <strings.h>

#include "base/interrupt.h"
#include "base/path.h"
#include "base/pool.h"
#include "base/report.h"
#include "base/suggest.h"
#include "core/dataset/discover.h"
#include "core/dataset/hint.h"
#include "core/dataset/keyring.h"
#include "core/dataset/trial.h"
#include "core/version/tag_log.h"
#include "core/version/tag_record.h"
#include "core/version/tag_seal.h"
#include "core/version/version.h"

#define WAIT_FOR_UNTAGGING (10 * SECOND)
#define POLL_EVERY (SECOND / 10)

static struct error *read_version(struct dataset *dataset, struct tag *tag, bool *torn)
{
	json_auto_t *record = NULL;
	TRY(tag_record_read(dataset, tag->name, &record, torn));
	tag->version = str_copy(record_text(record, "version"));
	return NULL;
}

struct tag_reading {
	struct dataset *dataset;
	struct tags *tags;
	bool strictly;
};

/* A half-written record is not damage while a tagger may still be writing it. */
static struct error *judge_torn(struct dataset *dataset, struct tag *tag)
{
	SCOPED(claims_release) struct claims claims = { 0 };
	bool torn;
	TRY(claims_list(dataset, &claims));
	TRY(read_version(dataset, tag, &torn));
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
	struct error *err = read_version(reading->dataset, tag, &torn);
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

/* Even a name that dsver would refuse counts as a tag: its maker meant to keep a version. */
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
	size_t low = STR_LOWER_BOUND(tags->by_version, version ? tags->count : 0, version, version);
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

struct error *tags_suggest(struct dataset *dataset, const char *typed, struct error *err)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	struct suggestion suggestion = { typed };
	error_free(store_list_names(dataset->store, TAGS_DIR, &names));
	suggestion_offer(&suggestion, "latest");
	for (size_t i = 0; i < names.count; i++)
		suggestion_offer(&suggestion, names.items[i]);
	return suggestion.best ? error_hint(err, "did you mean '%s'?", suggestion.best) : err;
}

struct error *tag_check_name(const struct dataset *dataset, const char *name)
{
	const char *fault = tag_fault_of_name(dataset, name);
	return fault ? error_new(ERR_USAGE, "'%.150s' cannot be a tag: %s", name, fault) : NULL;
}

struct error *tag_read(struct dataset *dataset, const char *name, char **version)
{
	json_auto_t *record = NULL;
	bool torn;
	*version = NULL;
	if (!tag_fault_of_name(dataset, name))
		TRY(tag_record_read(dataset, name, &record, &torn));
	*version = str_copy(record_text(record, "version"));
	return NULL;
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
 * A forced prune reads the tags and then deletes those of its version, so it would also delete a
 * tag that was moved in between. Taggers therefore wait while a prune has an `untag` claim.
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

struct error *tag_check_version(const struct dataset *dataset, const struct version *version)
{
	if (!version->archive)
		return NULL;
	return error_hint(error_new(ERR_NOT_FOUND, "cannot tag version %s of %s: it is archived",
				    version->name, dataset->url),
			  "'dsver restore --tag' brings it back under a tag");
}

struct error *tag_already_names(const struct dataset *dataset, const char *name,
				const char *version)
{
	return error_hint(error_new(ERR_CONFLICT, "the tag %s of %s already names %s", name,
				    dataset->url, version),
			  "--force moves it");
}

static struct error *make_entry(const struct dataset *dataset, struct tag_change change,
				const json_t *old, json_t **out)
{
	if (change.entry)
		*out = json_deep_copy(change.entry);
	else
		TRY(tag_entry_new(change.version, change.message, old, out));
	record_set(*out, "together", change.together);
	return tag_entry_seal(dataset, *out);
}

/*
 * Where a tag is written in place, a racer may have emptied it. That racer has logged the entry
 * that stood there. An entry that named none would pass for the tag's first, and so spoil the
 * order.
 */
static struct error *find_emptied(struct dataset *dataset, const char *name, const char *key,
				  json_t **out)
{
	SCOPED(tag_log_release) struct tag_log log = { 0 };
	if (!store_traits(dataset->store)->torn_records)
		return NULL;
	TRY(store_stat(dataset->store, key, &(struct store_info){ 0 }));
	TRY(tag_log_read_for(dataset, name, TIME_LAST, 0, &log));
	size_t count = log.count;
	while (count && !log.items[count - 1].entry)
		count--;
	if (count && log.items[count - 1].new)
		*out = json_incref(log.items[count - 1].entry);
	return NULL;
}

/* Reading the tag first protects it even where the server ignores create-if-absent. */
static struct error *write_tag(struct dataset *dataset, struct tag_change change, char **before)
{
	SCOPED(str_drop) char *key = path_join(TAGS_DIR, change.name);
	json_auto_t *old = NULL, *entry = NULL, *standing = NULL;
	struct error *err = tag_record_read_as_entry(dataset, change.name, &old);
	TRY(change.may_move ? error_ignore(err, ERR_DAMAGED) : err);
	if (before)
		str_replace(before, str_copy(record_text(old, "version")));
	if (!change.entry && str_equal(record_text(old, "version"), change.version))
		return store_flush_one(dataset->store, key);
	if (old && !change.may_move)
		return tag_already_names(dataset, change.name, record_text(old, "version"));
	if (!old && change.may_move)
		TRY(error_ignore(find_emptied(dataset, change.name, key, &old), ERR_NOT_FOUND,
				 ERR_DAMAGED, ERR_DENIED));
	TRY(make_entry(dataset, change, old, &entry));
	/* The old tag may be missing from the log, if its tagger was killed or was dsver 1.0. */
	TRY(tag_log_ensure(dataset, change.name, old));
	if (change.may_move)
		TRY(record_write(dataset->store, key, &(struct record){ entry }, WRITE_REPLACE));
	else
		TRY(record_create(dataset, key, &(struct record){ entry }, &standing));
	if (standing && !record_text(standing, "version"))
		return error_new(ERR_DAMAGED, "the tag %s of %s names no version", change.name,
				 dataset->url);
	if (standing && standing != entry)
		return str_equal(record_text(standing, "version"), change.version)
			       ? NULL
			       : tag_already_names(dataset, change.name,
						   record_text(standing, "version"));
	return tag_log_add(dataset, change.name, entry);
}

static struct error *try_to_set(struct dataset *dataset, struct tag_change change, char **before,
				bool *must_wait)
{
	const char *name = change.name, *version = change.version;
	SCOPED(claims_release) struct claims claims = { 0 };
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *claim = claim_key(version, token, CLAIM_TAG);
	struct error *err = store_touch(dataset->store, claim);
	if (!err)
		err = claims_list(dataset, &claims);
	if (!err)
		err = keyring_admit(dataset, &claims);
	if (!err)
		err = check_taggable(dataset, version, &claims);
	if (!err)
		err = find_untagging(dataset, name, &claims, must_wait);
	if (!err && !*must_wait) {
		unsigned unanswered = store_unanswered(dataset->store);
		err = write_tag(dataset, change, before);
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

static struct error *being_deleted(const struct dataset *dataset, const char *name)
{
	return error_new(ERR_CONFLICT,
			 "cannot set the tag %s of %s: a forced prune is deleting tags", name,
			 dataset->url);
}

/* The prune may only be slow, and then its deletion would hit the tag wherever that had moved. */
struct error *tag_check_movable(struct dataset *dataset, const char *name,
				const struct claims *claims)
{
	int64_t deadline = clock_elapsed() + WAIT_FOR_UNTAGGING;
	for (size_t i = 0; i < claims->count; i++) {
		const struct claim *claim = &claims->items[i];
		for (bool live = true; claim->kind == CLAIM_UNTAG;) {
			SCOPED(str_drop) char *tagged = NULL;
			TRY(error_ignore(tag_read(dataset, name, &tagged), ERR_DAMAGED));
			if (!str_equal(tagged, claim->version))
				break;
			SCOPED(str_drop) char *url = hint_operand(dataset->url);
			if (!live || clock_elapsed() >= deadline)
				return error_hint(
					being_deleted(dataset, name),
					"if that prune was killed, finish it first: dsver "
					"prune %s --version %s --force",
					url, tagged);
			TRY(is_live(dataset, claim, &live));
			TRY(clock_sleep(POLL_EVERY));
		}
	}
	return NULL;
}

struct error *tag_set(struct dataset *dataset, struct tag_change change, char **before)
{
	const char *name = change.name;
	TRY(tag_check_name(dataset, name));
	TRY(check_no_twin(dataset, name));
	TRY(discover_check_outside(dataset->store));
	TRY(tag_admit(dataset));
	for (int64_t deadline = clock_elapsed() + WAIT_FOR_UNTAGGING; clock_elapsed() < deadline;) {
		bool must_wait = false;
		TRY(try_to_set(dataset, change, before, &must_wait));
		if (!must_wait)
			return NULL;
		TRY(clock_sleep(POLL_EVERY + random_below(4 * POLL_EVERY)));
	}
	return error_hint(being_deleted(dataset, name),
			  "try again; if that prune was killed, run it again first");
}

static struct error *remove_tag(struct dataset *dataset, const char *name, const char *message)
{
	SCOPED(str_drop) char *key = path_join(TAGS_DIR, name);
	json_auto_t *old = NULL, *entry = NULL;
	TRY(error_ignore(tag_record_read_as_entry(dataset, name, &old), ERR_DAMAGED));
	/* A damaged or handwritten tag does not show whether the dataset is encrypted. */
	SCOPED(claims_release) struct claims claims = { 0 };
	if (!record_text(old, "author"))
		TRY(error_ignore(claims_list(dataset, &claims), ERR_DENIED));
	TRY(keyring_admit(dataset, &claims));
	TRY(tag_entry_new(NULL, message, old, &entry));
	TRY(tag_entry_seal(dataset, entry));
	TRY(tag_log_ensure(dataset, name, old));
	TRY(store_remove(dataset->store, key));
	return tag_log_add(dataset, name, entry);
}

struct error *tag_delete(struct dataset *dataset, const char *name, const char *message)
{
	TRY(tag_check_name(dataset, name));
	TRY(check_no_twin(dataset, name));
	TRY(discover_check_outside(dataset->store));
	SCOPED(str_drop) char *key = path_join(TAGS_DIR, name);
	struct error *err = store_stat(dataset->store, key, &(struct store_info){ 0 });
	if (error_catch(&err, ERR_NOT_FOUND))
		return tags_suggest(
			dataset, name,
			error_new(ERR_NOT_FOUND, "%s has no tag %s", dataset->url, name));
	return err ? err : remove_tag(dataset, name, message);
}

/* A tagger that listed the claims before our `untag` claim existed will not wait, so we must. */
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
	SCOPED(strlist_release) struct strlist names = { 0 };
	TRY(await_taggers(dataset));
	TRY(tags_read_strictly(dataset, &tags));
	tags_on(&tags, version, &names);
	for (size_t i = 0; i < names.count; i++)
		TRY(remove_tag(dataset, names.items[i], TAG_WENT_WITH_VERSION));
	return NULL;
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

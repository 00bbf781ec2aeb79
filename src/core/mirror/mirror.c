#include "core/mirror/mirror.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "base/report.h"
#include "core/dataset/hint.h"
#include "core/dataset/keyring.h"
#include "core/dataset/recognize.h"
#include "core/dataset/series.h"
#include "core/dataset/trial.h"
#include "core/mirror/ledger.h"
#include "core/mirror/outgrown.h"
#include "core/mirror/tags.h"
#include "core/pool/cache.h"
#include "core/prune/archive_make.h"
#include "core/read/verify.h"
#include "core/version/gap.h"
#include "core/version/manifest.h"
#include "core/version/outcome.h"
#include "core/write/sealing.h"
#include "core/write/settle.h"
#include "core/write/tabling.h"

/*
 * Either side may be pruned while we work, and then a version seems to be missing or damaged. So a
 * failure is believed only when the next pass, with new listings, finds that nothing has changed.
 */
#define MAX_PASSES 8

struct failure {
	char *name;
	char *fingerprints; /* of both sides, when the version failed */
	struct error *err;
};

/* Sorted by name. */
struct failures {
	struct failure *items;
	size_t count, capacity;
};

static void failures_release(struct failures *failures)
{
	for (size_t i = 0; i < failures->count; i++) {
		free(failures->items[i].name);
		free(failures->items[i].fingerprints);
		error_free(failures->items[i].err);
	}
	free(failures->items);
}

static struct failure *failures_find(const struct failures *failures, const char *name)
{
	size_t at = STR_LOWER_BOUND(failures->items, failures->count, name, name);
	return at < failures->count && str_equal(failures->items[at].name, name)
		       ? &failures->items[at]
		       : NULL;
}

static void failures_add(struct failures *failures, struct failure failure)
{
	size_t at = STR_LOWER_BOUND(failures->items, failures->count, name, failure.name);
	ARRAY_PUSH(failures, failure);
	memmove(failures->items + at + 1, failures->items + at,
		(failures->count - 1 - at) * sizeof(failure));
	failures->items[at] = failure;
}

struct pass {
	struct dataset *target;
	const struct mirror_source *source;
	const struct publish_options *options;
	struct strlist *copied;
	struct failures *earlier; /* the failures of the pass before */
	bool is_last;

	struct overview overview;
	json_t *theirs; /* the source's fingerprints, which the overview owns */
	struct listing ours;
	struct ledger ledger;
	struct claims claims; /* the claims in the target */
	struct tag_copying tags;
	json_t *examined;	/* by name: the versions that this pass has copied or compared */
	struct strlist parents; /* those of the copied versions that the mirror lacks */
	struct failures failures;
	bool needs_another;
};

static void pass_release(struct pass *pass)
{
	overview_release(&pass->overview);
	listing_release(&pass->ours);
	ledger_release(&pass->ledger);
	claims_release(&pass->claims);
	tag_copying_release(&pass->tags);
	json_decref(pass->examined);
	strlist_release(&pass->parents);
	failures_release(&pass->failures);
}

/* One version of the source. */
struct item {
	struct pass *pass;
	const char *name;
	/* The version's fingerprints. `ours` is NULL if the mirror lacks the version. */
	const char *theirs, *ours;
	bool differs; /* the mirror has other data under the name */
};

static struct item item_at(struct pass *pass, const char *name)
{
	return (struct item){ pass, name, record_text(pass->theirs, name),
			      record_text(pass->ours.fingerprints, name) };
}

/*
 * Frees a name that a killed run has claimed. The run may only be stalled, so its tombstone has to
 * stay for the grace period: a late manifest would name objects that are gone.
 */
static struct error *free_name(struct pass *pass, const char *name)
{
	struct dataset *target = pass->target;
	SCOPED(str_drop) char *own_name = str_copy(name);
	SCOPED(record_release) struct record outcome = { 0 };
	int64_t now;
	if (!claims_have(&pass->claims, name, CLAIM_WRITERS))
		return NULL;
	TRY(claims_list(target, &pass->claims));
	TRY(settle_await(target, &pass->claims, name, NULL, WAIT_FOREVER));
	TRY(trial_store_time(target, &now));
	TRY(claims_list(target, &pass->claims));
	TRY(outcome_read(target, name, RECORD_HEADER, &outcome));
	int64_t last_heard = claims_last_heard(&pass->claims, name, CLAIM_WRITERS);
	if (!outcome_is_tombstone(outcome.header) || last_heard == TIME_NONE)
		return NULL;
	if (now - last_heard >= target->grace)
		return settle_clear(target, &(struct strlist){ &own_name, 1 }, &pass->claims);
	SCOPED(str_drop) char *url = hint_operand(target->url);
	return error_hint(error_new(ERR_CONFLICT,
				    "version %s is not copied: in %s, a writer that was cut short "
				    "holds the name until the grace period ends",
				    name, target->url),
			  "if that writer has died, "
			  "'dsver prune %s --version %s --force' frees the name at once",
			  url, name);
}

static struct error *store_version(const struct item *item, const struct original *original,
				   struct content *content)
{
	struct pass *pass = item->pass;
	struct publish_options options = *pass->options;
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	options.first_parent = record_text(original->manifest, "parent");
	if (options.first_parent && !record_text(pass->ours.fingerprints, options.first_parent))
		strlist_add(&pass->parents, options.first_parent);
	if (layout_named_encrypts(original->layout) && !pass->overview.is_encrypted)
		return error_new(ERR_FAILED, "the source has become encrypted meanwhile");
	if (original->archived)
		return archive_copy(pass->target, original, content);
	TRY(free_name(pass, item->name));
	if (!options.layout && !dataset_is_encrypted(pass->target))
		options.layout = original->layout;
	/* A log is started at the end, so that older versions need not be tables. */
	if (options.delta_lake == DELTA_START)
		options.delta_lake = DELTA_KEEP;
	if (item->ours)
		return restore_copy(pass->target, original, content, &options, &result);
	TRY(restore_copy_missing(pass->target, original, content, &options, &result));
	series_add(pass->target->series, item->name, result.version.manifest);
	return NULL;
}

static struct error *copy(void *arg, const struct original *original, struct content *content)
{
	const struct item *item = arg;
	struct pass *pass = item->pass;
	SCOPED(str_drop) char *ours = NULL;
	TRY(store_version(item, original, content));
	INTERRUPT_HOLD_OFF();
	strlist_add(pass->copied, item->name);
	TRY(listing_fingerprint(pass->target, item->name, original->archived, &ours));
	record_set(pass->ours.fingerprints, item->name, ours);
	SCOPED(str_drop) char *digest = ledger_digest(pass->target, content->files);
	return ledger_note(&pass->ledger, item->name,
			   (struct ledger_entry){ item->theirs, ours, digest });
}

/* Goes by the digest, since a fingerprint also changes when a version is archived or moved. */
static struct error *copy_unless_pruned(struct item *item, const struct original *original,
					struct content *content)
{
	struct ledger *ledger = &item->pass->ledger;
	const char *had = ledger_get(ledger, item->name).digest;
	if (*had && content_can_hash(content))
		TRY(content_hash_all(content));
	SCOPED(str_drop) char *digest = ledger_digest(item->pass->target, content->files);
	const json_t *written = json_object_get(item->pass->overview.listing.written, item->name);
	bool is_proven = *had ? str_equal(had, digest)
			      : written && ledger_proves_by_age(ledger, item->name,
								json_integer_value(written));
	if (!is_proven)
		return copy(item, original, content);
	ledger_set(ledger, item->name, (struct ledger_entry){ item->theirs, "", digest });
	return NULL;
}

static struct error *compare(struct item *item, const struct original *original,
			     struct content *content)
{
	struct pass *pass = item->pass;
	struct publish_options options = { .dry_run = true };
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	struct error *err = restore_copy(pass->target, original, content, &options, &result);
	item->differs = error_is(err, ERR_CONFLICT);
	TRY(err);
	if (!result.unchanged)
		return error_new(ERR_NOT_FOUND, "version %s of %s was removed meanwhile",
				 item->name, pass->target->url);
	SCOPED(str_drop) char *digest = ledger_digest(pass->target, content->files);
	ledger_set(&pass->ledger, item->name,
		   (struct ledger_entry){ item->theirs, item->ours, digest });
	return NULL;
}

static struct error *take(void *arg, const struct original *original, struct content *content)
{
	struct item *item = arg;
	if (!str_equal(original->version, item->name))
		return error_new(ERR_FAILED, "the source has given another version for %s",
				 item->name);
	return (item->ours ? compare : copy_unless_pruned)(item, original, content);
}

static char *join_fingerprints(const struct item *item)
{
	return str_format("%s-%s", item->theirs, item->ours ? item->ours : "");
}

/*
 * A version in cold storage stays there, so the comparison is not tried again. Both fingerprints go
 * into the entry's `ours`, since a fingerprint in `theirs` would be proof of the same content.
 */
static struct error *do_without_comparing(const struct item *item, struct error *err)
{
	SCOPED(str_drop) char *both = join_fingerprints(item);
	report_warning("%s has a version %s, which cannot be compared with its source: %s",
		       item->pass->target->url, item->name, err->message);
	if (err->is_cold)
		ledger_set(&item->pass->ledger, item->name, (struct ledger_entry){ "", both, "" });
	return error_ignore(err, ERR_DENIED);
}

/* A prune takes the manifest first. A version that has lost only its folder was not pruned. */
static struct error *check_not_lost(const struct item *item)
{
	struct dataset *target = item->pass->target;
	SCOPED(version_release) struct version version = { 0 };
	if (item->ours || !record_text(item->pass->ours.outcomes, item->name))
		return NULL;
	TRY(version_look(target, item->name, (struct look){ .thorough = true }, &version));
	return version_check_not_lost(target, &version);
}

static struct error *examine(struct item *item)
{
	struct pass *pass = item->pass;
	json_object_set_new(pass->examined, item->name, json_true());
	TRY(check_not_lost(item));
	if (!item->ours && str_equal(ledger_get(&pass->ledger, item->name).theirs, item->theirs))
		return NULL;
	struct error *err = pass->source->with_version(pass->source->arg, item->name, take, item);
	if (item->ours && error_is(err, ERR_DENIED))
		return do_without_comparing(item, err);
	if (!item->differs)
		return err;
	bool replaced;
	struct error *failed =
		outgrown_replace(pass->target, pass->source, item->name, copy, item, &replaced);
	if (replaced || failed) {
		error_free(err);
		return failed;
	}
	SCOPED(str_drop) char *url = hint_operand(pass->target->url);
	return error_hint(err,
			  "if the source's is the right one, remove the other with 'dsver prune %s "
			  "--version %s --force', and copy again",
			  url, item->name);
}

/* Do the listings show that the mirror has the version, or has pruned it? */
static bool is_settled(const struct item *item)
{
	struct ledger_entry had = ledger_get(&item->pass->ledger, item->name);
	SCOPED(str_drop) char *both = join_fingerprints(item);
	if (!item->ours)
		return str_equal(had.theirs, item->theirs) &&
		       !record_text(item->pass->ours.outcomes, item->name);
	return (str_equal(had.theirs, item->theirs) && str_equal(had.ours, item->ours)) ||
	       str_equal(had.ours, both);
}

static bool is_about_one_version(const struct error *err)
{
	return err->kind == ERR_DAMAGED || err->kind == ERR_CONFLICT ||
	       err->kind == ERR_NOT_FOUND || err->kind == ERR_CHANGED || err->is_cold;
}

/* Would reading the version once more only give the same error? */
static bool is_lasting(const struct item *item, const struct error *err)
{
	return err->kind == ERR_DAMAGED || (err->kind == ERR_CONFLICT && item->ours);
}

/* One bad version must not hold up the others, so its error is put among the failures. */
static struct error *attempt(struct item item)
{
	struct pass *pass = item.pass;
	struct failure *before = failures_find(pass->earlier, item.name);
	SCOPED(str_drop) char *fingerprints = join_fingerprints(&item);
	bool is_as_before = before && str_equal(before->fingerprints, fingerprints);
	struct error *err =
		is_as_before && is_lasting(&item, before->err) ? TAKE(before->err) : examine(&item);
	if (!err || !is_about_one_version(err))
		return err;
	pass->needs_another |= !is_as_before;
	if (!is_as_before && pass->is_last) {
		err->kind = ERR_CONFLICT;
		err = error_wrap(err, "the datasets keep changing");
	}
	/* Forget the entry, so that the version is copied once the user removes the bad copy. */
	if (is_as_before && is_lasting(&item, err))
		ledger_forget(&pass->ledger, item.name);
	failures_add(&pass->failures,
		     (struct failure){ str_copy(item.name), TAKE(fingerprints), err });
	return NULL;
}

/* A tag vouches for its version, so the version is compared whatever its fingerprints say. */
static struct error *check_taggable(void *arg, const char *name)
{
	struct pass *pass = arg;
	struct item item = item_at(pass, name);
	if (!item.theirs)
		return error_new(ERR_STOP, "the source did not list its version, %s", name);
	if (item.ours && !json_object_get(pass->examined, name) &&
	    !failures_find(&pass->failures, name))
		TRY(attempt(item));
	if (failures_find(&pass->failures, name))
		return error_new(ERR_STOP, "its version, %s, is not copied", name);
	if (!item.ours)
		return error_new(ERR_STOP,
				 "its version has been pruned there; "
				 "'dsver copy' with '--version %s' brings that back",
				 name);
	return NULL;
}

/* Hashes the mirror's records of damage and their times. Gives NULL if there are none. */
static struct error *hash_damage(const struct pass *pass, char **out)
{
	const struct strlist *ids = &pass->claims.damaged;
	uint64_t sum = 0;
	for (size_t i = 0; i < ids->count; i++) {
		SCOPED(str_drop) char *key = claim_key_of_damage(ids->items[i]);
		struct store_info info = { 0 };
		TRY(error_ignore(store_stat(pass->target->store, key, &info), ERR_NOT_FOUND));
		sum += hash_short(key, strlen(key)) + (uint64_t)info.modified;
	}
	*out = ids->count ? str_format("%016" PRIx64, sum) : NULL;
	return NULL;
}

/* Listings do not show rot, but a command that has read the mirror may have left a record of it. */
static struct error *find_if_damaged(const struct item *item, bool *out)
{
	struct pass *pass = item->pass;
	SCOPED(version_release) struct version version = { 0 };
	struct error *err =
		version_look(pass->target, item->name, (struct look){ RECORD_WHOLE }, &version);
	if (!err && version.state == VERSION_VISIBLE && version.manifest)
		err = verify_recorded(pass->target, &version, &pass->claims.damaged);
	*out = error_catch(&err, ERR_DAMAGED);
	return error_ignore(err, ERR_NOT_FOUND, ERR_DENIED);
}

/* Copies oldest first, so that each version shares bytes with the one before, as in the source. */
static struct error *bring_missing(struct pass *pass, const struct strlist *present,
				   const struct strlist *missing)
{
	SCOPED(series_end) struct series series;
	series_begin(&series, pass->target);
	SCOPED(object_cache_drop) struct object_cache *cache = object_cache_start(pass->target);
	for (size_t i = 0; i < present->count && strcmp(present->items[i], *missing->items) < 0;
	     i++)
		series_pass(&series, present->items[i]);
	for (size_t i = 0; i < missing->count; i++) {
		TRY(attempt(item_at(pass, missing->items[i])));
		TRY(mirror_tags_on(&pass->tags, &(struct strlist){ &missing->items[i], 1 }));
	}
	return NULL;
}

static struct error *bring_versions(struct pass *pass)
{
	SCOPED(strlist_release) struct strlist offered = { 0 }, present = { 0 }, missing = { 0 };
	listing_names(pass->theirs, &offered);
	ledger_account_for(&pass->ledger, &pass->ours);
	SCOPED(str_drop) char *damage = NULL;
	TRY(hash_damage(pass, &damage));
	bool has_news = damage && !str_equal(damage, record_text(pass->ledger.header, "damage"));
	for (size_t i = 0; i < offered.count; i++) {
		struct item item = item_at(pass, offered.items[i]);
		if (!item.theirs)
			return error_new(ERR_FAILED, "the source does not say what it has");
		if (item.ours)
			strlist_add(&present, item.name);
		bool is_due = !is_settled(&item);
		if (!is_due && item.ours && has_news)
			TRY(find_if_damaged(&item, &is_due));
		if (!is_due)
			continue;
		if (item.ours)
			TRY(attempt(item));
		else
			strlist_add(&missing, item.name);
	}
	json_object_del(pass->ledger.header, "damage");
	record_set(pass->ledger.header, "damage", pass->failures.count ? NULL : damage);
	if (!missing.count)
		return NULL;
	TRY(mirror_tags_on(&pass->tags, &present));
	return bring_missing(pass, &present, &missing);
}

/* Only the last pass tells of the tags that it leaves behind. */
static struct error *bring_tags(struct pass *pass)
{
	SCOPED(strlist_release) struct strlist left = { 0 };
	SCOPED(str_drop) char *state = NULL;
	struct error *err = mirror_tags(&pass->tags, &state, &left);
	json_object_del(pass->ledger.header, "tags");
	record_set(pass->ledger.header, "tags", state);
	pass->needs_another |= mirror_tags_have_changed(&pass->tags);
	for (size_t i = 0; (pass->is_last || !pass->needs_another) && i < left.count; i++)
		report_warning("%s", left.items[i]);
	return err;
}

/* Finds the versions that the source has or is writing, and that the mirror may yet get. */
static void find_awaited(struct pass *pass, struct strlist *out)
{
	const char *name;
	json_t *fingerprint;
	json_object_foreach (pass->theirs, name, fingerprint) {
		struct item item = item_at(pass, name);
		if (item.theirs && !item.ours && !is_settled(&item))
			strlist_add(out, name);
	}
	for (size_t i = 0; i < pass->overview.undecided.count; i++)
		strlist_add(out, pass->overview.undecided.items[i]);
	strlist_sort(out);
}

/* Without the source's gaps, --as-of would quietly give an older version in the mirror. */
static struct error *record_progress(struct pass *pass)
{
	const json_t *gaps = pass->overview.gaps;
	SCOPED(strlist_release) struct strlist awaited = { 0 };
	INTERRUPT_HOLD_OFF();
	/* A place that has received no version must not become a dataset. */
	if (!json_object_size(pass->ours.fingerprints) && !pass->ledger.stored.header)
		return NULL;
	find_awaited(pass, &awaited);
	SCOPED(str_drop) char *names = strlist_join(&awaited, " ");
	SCOPED(str_drop) char *listed = json_dumps(gaps, JSON_COMPACT);
	SCOPED(str_drop) char *both = str_format("%s%s", names, listed ? listed : "");
	json_object_set_new(pass->ledger.header, "gaps",
			    json_sprintf("%016" PRIx64, hash_short(both, strlen(both))));
	ledger_trim(&pass->ledger, pass->theirs, pass->ours.fingerprints);
	if (!ledger_has_changed(&pass->ledger))
		return NULL;
	TRY(gaps_take_over(pass->target, gaps, &pass->parents, &awaited));
	return ledger_write(&pass->ledger);
}

static struct error *look_at_both(struct pass *pass)
{
	SCOPED(strlist_release) struct strlist missed = { 0 };
	for (size_t i = 0; i < pass->earlier->count; i++)
		strlist_add(&missed, pass->earlier->items[i].name);
	TRY(pass->source->overview(pass->source->arg, &missed, &pass->overview));
	pass->theirs = pass->overview.listing.fingerprints;
	TRY(publish_check(pass->target, pass->options));
	TRY(listing_take(pass->target, &pass->ours));
	if (!json_object_size(pass->ours.fingerprints))
		TRY(dataset_check_vacant(pass->target));
	return NULL;
}

/* Comes before the mirror's first write of any kind. */
static struct error *enter_target(struct pass *pass)
{
	struct publish_options options = *pass->options;
	if (pass->overview.is_encrypted)
		options.first_layout = layout_name(LAYOUT_ENCRYPTED);
	TRY(claims_list(pass->target, &pass->claims));
	TRY(sealing_admit(pass->target, &pass->claims, json_object_size(pass->ours.fingerprints),
			  &options));
	pass->examined = json_object();
	TRY(ledger_open(pass->target, pass->overview.source, &pass->ledger));
	ledger_disguise(&pass->ledger, pass->theirs);
	pass->tags = (struct tag_copying){ pass->target, pass->source, pass->overview.tags,
					   check_taggable, pass };
	pass->tags.state = str_copy(record_text(pass->ledger.header, "tags"));
	return NULL;
}

static struct error *make_pass(struct pass *pass)
{
	TRY(look_at_both(pass));
	if (!json_object_size(pass->theirs))
		return NULL;
	TRY(enter_target(pass));
	struct error *err = bring_versions(pass);
	if (!err)
		err = bring_tags(pass);
	return error_is(err, ERR_TRANSIENT) ? err : error_first(err, record_progress(pass));
}

static void name_custom_versions(const struct strlist *urls)
{
	for (size_t i = 0; i < urls->count; i++)
		report_warning("%s is left out: the name of that version is not a time",
			       urls->items[i]);
}

/* Returns one error, preferring damage, and warns of the other failures. */
static struct error *sum_up(struct failures *failures, struct error *err)
{
	struct failure *end = failures->items + failures->count;
	for (struct failure *failure = failures->items; !err && failure < end; failure++)
		if (failure->err->kind == ERR_DAMAGED)
			err = TAKE(failure->err);
	for (struct failure *failure = failures->items; failure < end; failure++) {
		if (!err)
			err = TAKE(failure->err);
		else if (failure->err)
			report_warning("%s%s%s", failure->err->message,
				       failure->err->hint ? "; " : "",
				       failure->err->hint ? failure->err->hint : "");
	}
	return err;
}

struct error *mirror(struct dataset *target, const struct mirror_source *source,
		     const struct publish_options *options, struct strlist *copied)
{
	SCOPED(failures_release) struct failures earlier = { 0 };
	for (unsigned number = 1;; number++) {
		SCOPED(pass_release)
		struct pass pass = {
			target, source, options, copied, &earlier, number == MAX_PASSES
		};
		struct error *err = make_pass(&pass);
		if (err || !pass.needs_another || pass.is_last) {
			strlist_sort(copied);
			name_custom_versions(&pass.overview.custom);
			return sum_up(&pass.failures,
				      err ? err : tabling_catch_up(target, options));
		}
		failures_release(&earlier);
		earlier = pass.failures;
		pass.failures = (struct failures){ 0 };
	}
}

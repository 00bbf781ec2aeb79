#include "core/mirror/mirror.h"

#include "base/interrupt.h"
#include "base/report.h"
#include "core/dataset/recognize.h"
#include "core/mirror/compare.h"
#include "core/mirror/tags.h"
#include "core/prune/archive_make.h"
#include "core/prune/removal.h"
#include "core/read/archive.h"
#include "core/read/catalog.h"
#include "core/read/gap.h"
#include "core/version/outcome.h"
#include "core/write/restore.h"

struct mirroring {
	struct dataset *target;
	const struct mirror_source *source;
	const struct publish_options *options;
	struct strlist *copied;
	struct strlist offered;	 /* the source's names, archives included */
	struct strlist present;	 /* the target's at the start, likewise */
	struct strlist archived; /* those of them that are archives */
	char *ledger_key;
	struct record ledger;
	struct strlist had;	/* what the ledger is to list */
	struct claims claims;	/* the target's, at the start */
	struct strlist parents; /* of what was copied */
	const char *name;	/* that is being copied */
	struct comparing comparing;
	struct tag_copying tags;
};

static void mirroring_release(struct mirroring *mirroring)
{
	strlist_release(&mirroring->offered);
	strlist_release(&mirroring->present);
	strlist_release(&mirroring->archived);
	strlist_release(&mirroring->had);
	strlist_release(&mirroring->parents);
	claims_release(&mirroring->claims);
	record_release(&mirroring->ledger);
	free(mirroring->ledger_key);
	comparing_release(&mirroring->comparing);
	json_decref(mirroring->tags.theirs);
}

static void add_names(const json_t *names, struct strlist *out)
{
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));
		if (name && name_time(name) != TIME_NONE)
			strlist_add(out, name);
	}
	strlist_sort(out);
}

static struct error *look_at_target(struct mirroring *mirroring)
{
	struct dataset *target = mirroring->target;
	const char *id = record_text(mirroring->source->survey, "id");
	SCOPED(catalog_release) struct catalog catalog = { 0 };
	if (!id || !hash_parse(id, &(struct hash){ 0 }))
		return error_new(ERR_FAILED, "the source does not say what it has");
	mirroring->ledger_key = str_format(RECORDS_DIR "/_mirror.%s", id);
	TRY(publish_check(target, mirroring->options));
	TRY(record_read(target->store, mirroring->ledger_key, RECORD_WHOLE, &mirroring->ledger));
	TRY(catalog_list(target, &(struct catalog_query){ TIME_FIRST, TIME_LAST, UINT64_MAX },
			 &catalog));
	for (size_t i = 0; i < catalog.count; i++)
		strlist_add(&mirroring->present, catalog.items[i].name);
	TRY(archive_list(target, &mirroring->archived));
	for (size_t i = 0; i < mirroring->archived.count; i++)
		strlist_add(&mirroring->present, mirroring->archived.items[i]);
	strlist_sort(&mirroring->present);
	return mirroring->present.count ? NULL : dataset_check_vacant(target);
}

static void recall_stamps(struct mirroring *mirroring)
{
	const struct filelist *entries = &mirroring->ledger.files;
	mirroring->comparing.resumes = record_flag(mirroring->ledger.header, "open");
	for (size_t i = 0; i < entries->count; i++) {
		const struct file *entry = &entries->items[i];
		if (strlist_find(&mirroring->present, entry->path) >= 0)
			record_set(mirroring->comparing.stamps, entry->path,
				   entry->stamp ? entry->stamp : "");
	}
}

/* After single copies, or a run that could not close its ledger, the target's gaps have to tell. */
static struct error *was_pruned(const struct mirroring *mirroring, const char *name, bool *out)
{
	const struct strlist *present = &mirroring->present;
	struct gap_finding gap;
	*out = filelist_find(&mirroring->ledger.files, name) != NULL;
	bool is_closed = mirroring->ledger.header && !record_flag(mirroring->ledger.header, "open");
	if (*out || is_closed || !present->count ||
	    strcmp(name, present->items[present->count - 1]) > 0)
		return NULL;
	TRY(gaps_find(mirroring->target, name_time(name) - 1, name_time(name), &gap));
	*out = gap.removed != TIME_NONE || gap.maybe_later;
	if (*out)
		report_warning("%s is not copied, since %s has pruned its versions of that time; "
			       "'dsver copy --version' copies it",
			       name, mirroring->target->url);
	return NULL;
}

static bool ledgers_equal(const struct record *a, const struct record *b)
{
	bool equal = a->header && b->header && a->files.count == b->files.count &&
		     record_flag(a->header, "open") == record_flag(b->header, "open") &&
		     str_equal(record_text(a->header, "tags"), record_text(b->header, "tags"));
	for (size_t i = 0; equal && i < a->files.count; i++)
		equal = file_equal(&a->files.items[i], &b->files.items[i]);
	return equal;
}

static struct error *write_ledger(struct mirroring *mirroring, const char *tags, bool is_open)
{
	SCOPED(record_release) struct record ledger = { record_header("mirror", NULL) };
	strlist_sort(&mirroring->had);
	record_set(ledger.header, "tags", tags);
	if (is_open)
		json_object_set_new(ledger.header, "open", json_true());
	for (size_t i = 0; i < mirroring->had.count; i++) {
		const char *name = mirroring->had.items[i];
		TRY(filelist_add(
			&ledger.files,
			(struct file){ name, record_text(mirroring->comparing.stamps, name) }));
	}
	if (ledgers_equal(&ledger, &mirroring->ledger))
		return NULL;
	TRY(record_write(mirroring->target->store, mirroring->ledger_key, &ledger, WRITE_REPLACE));
	record_release(&mirroring->ledger);
	mirroring->ledger = ledger;
	ledger = (struct record){ 0 };
	return NULL;
}

/*
 * A run that was killed has left its claim on the name. This waits for that writer as a derived
 * commit would, and if it is dead clears the name, as a forced prune would.
 */
static struct error *free_name(struct mirroring *mirroring)
{
	struct dataset *target = mirroring->target;
	SCOPED(str_drop) char *name = str_copy(mirroring->name);
	SCOPED(record_release) struct record outcome = { 0 };
	if (!claims_have(&mirroring->claims, name, CLAIM_WRITERS))
		return NULL;
	TRY(claims_list(target, &mirroring->claims));
	TRY(settle_await(target, &mirroring->claims, name, NULL, WAIT_FOREVER));
	TRY(outcome_read(target, name, RECORD_HEADER, &outcome));
	return outcome_is_tombstone(outcome.header) &&
			       claims_have(&mirroring->claims, name, CLAIM_WRITERS)
		       ? removal_clear(target, &(struct strlist){ &name, 1 }, &mirroring->claims)
		       : NULL;
}

static struct error *take_version(void *arg, const json_t *original, struct content *content)
{
	struct mirroring *mirroring = arg;
	struct publish_options options = *mirroring->options;
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	const char *parent = record_text(json_object_get(original, "manifest"), "parent");
	if (!str_equal(record_text(original, "version"), mirroring->name))
		return error_new(ERR_FAILED, "the source has given another version for %s",
				 mirroring->name);
	if (parent)
		strlist_add(&mirroring->parents, parent);
	if (record_flag(original, "archived"))
		return archive_copy(mirroring->target, original, content);
	TRY(free_name(mirroring));
	options.first_parent = parent;
	if (!options.layout)
		options.layout = record_text(original, "layout");
	return restore_copy(mirroring->target, original, content, &options, &result);
}

/* A tag vouches for its version, so one that was here before is compared whatever its stamp. */
static struct error *check_version(void *arg, const char *name)
{
	struct mirroring *mirroring = arg;
	return strlist_find(&mirroring->present, name) < 0
		       ? NULL
		       : compare_version(&mirroring->comparing, name);
}

static bool is_about_one_version(const struct error *err)
{
	return error_is(err, ERR_DAMAGED) || error_is(err, ERR_CONFLICT);
}

/*
 * One bad version must not hold up the others, so the first such error is kept in `failure`, and
 * later ones become warnings. A version that has been pruned meanwhile is no failure.
 */
static struct error *set_aside(struct error *err, struct error **failure)
{
	if (!is_about_one_version(err))
		return error_ignore(err, ERR_NOT_FOUND);
	if (*failure && !str_ends_with((*failure)->message, err->message))
		report_warning("%s", err->message);
	*failure = error_first(*failure, err);
	return NULL;
}

/* Oldest first, so that each shares bytes with the one before it, as it does in the source. */
static struct error *copy_all(struct mirroring *mirroring, const struct strlist *missing)
{
	const struct mirror_source *source = mirroring->source;
	SCOPED(error_drop) struct error *failure = NULL;
	for (size_t i = 0; i < missing->count; i++) {
		mirroring->name = missing->items[i];
		struct error *err =
			source->with_version(source->arg, mirroring->name, take_version, mirroring);
		if (!err) {
			strlist_add(mirroring->copied, mirroring->name);
			strlist_add(&mirroring->had, mirroring->name);
			err = mirror_tags_on(&mirroring->tags,
					     &(struct strlist){ &missing->items[i], 1 });
		}
		TRY(set_aside(err, &failure));
	}
	return TAKE(failure);
}

/* The source may get these back, as when it is restored from the mirror. */
static void keep_unoffered(struct mirroring *mirroring)
{
	const struct filelist *entries = &mirroring->ledger.files;
	for (size_t i = 0; i < entries->count; i++) {
		const char *name = entries->items[i].path;
		if (strlist_find(&mirroring->present, name) >= 0 &&
		    strlist_find(&mirroring->offered, name) < 0)
			strlist_add(&mirroring->had, name);
	}
}

static struct error *copy_versions(struct mirroring *mirroring)
{
	SCOPED(strlist_release) struct strlist missing = { 0 };
	for (size_t i = 0; i < mirroring->offered.count; i++) {
		const char *name = mirroring->offered.items[i];
		bool has_had = strlist_find(&mirroring->present, name) >= 0;
		if (!has_had)
			TRY(was_pruned(mirroring, name, &has_had));
		strlist_add(has_had ? &mirroring->had : &missing, name);
	}
	keep_unoffered(mirroring);
	if (missing.count) {
		TRY(write_ledger(mirroring, record_text(mirroring->ledger.header, "tags"), true));
		TRY(claims_list(mirroring->target, &mirroring->claims));
		TRY(mirror_tags_on(&mirroring->tags, &mirroring->present));
	}
	struct error *err = copy_all(mirroring, &missing);
	if (error_is(err, ERR_TRANSIENT))
		return err;
	/* Without the source's gaps, --as-of would quietly give an older version here. */
	INTERRUPT_HOLD_OFF();
	strlist_sort(&mirroring->had);
	if (mirroring->copied->count || mirroring->had.count != mirroring->ledger.files.count)
		err = error_first(err,
				  gaps_take_over(mirroring->target,
						 json_object_get(mirroring->source->survey, "gaps"),
						 &mirroring->parents));
	return err;
}

/*
 * Compares the versions that both sides had at the start. One that fails is left out of the ledger,
 * so that it is copied once the user has removed the target's.
 */
static struct error *compare_all(struct mirroring *mirroring, struct error **failure)
{
	SCOPED(strlist_release) struct strlist names = mirroring->had;
	struct error *fatal = NULL;
	mirroring->had = (struct strlist){ 0 };
	for (size_t i = 0; i < names.count; i++) {
		struct error *err = NULL;
		if (!fatal && strlist_find(&mirroring->present, names.items[i]) >= 0 &&
		    strlist_find(&mirroring->offered, names.items[i]) >= 0)
			err = compare_if_changed(&mirroring->comparing, names.items[i]);
		if (!is_about_one_version(err))
			strlist_add(&mirroring->had, names.items[i]);
		fatal = error_first(fatal, set_aside(err, failure));
	}
	return fatal;
}

static struct error *stamp_copies(struct mirroring *mirroring)
{
	INTERRUPT_HOLD_OFF();
	return compare_begin(&mirroring->comparing, &mirroring->archived, mirroring->copied);
}

/* Follows the copying, which has ended with `err`. Tags come first, as they protect versions. */
static struct error *finish(struct mirroring *mirroring, struct error *err)
{
	SCOPED(str_drop) char *tags = NULL;
	struct error *unstamped = stamp_copies(mirroring);
	if (unstamped)
		return error_first(err, unstamped);
	if (!error_is(err, ERR_INTERRUPTED))
		err = error_first(err, mirror_tags(&mirroring->tags,
						   record_text(mirroring->ledger.header, "tags"),
						   &tags));
	if (!err || is_about_one_version(err)) {
		struct error *fatal = compare_all(mirroring, &err);
		err = error_first(err, fatal);
	}
	INTERRUPT_HOLD_OFF();
	return error_first(err, write_ledger(mirroring, tags, false));
}

struct error *mirror(struct dataset *target, const struct mirror_source *source,
		     const struct publish_options *options, struct strlist *copied)
{
	SCOPED(mirroring_release) struct mirroring mirroring = { target, source, options, copied };
	mirroring.comparing = (struct comparing){ target, source, options, json_object() };
	mirroring.tags = (struct tag_copying){ target, source, check_version, &mirroring };
	add_names(json_object_get(source->survey, "versions"), &mirroring.offered);
	add_names(json_object_get(source->survey, "archives"), &mirroring.offered);
	TRY(look_at_target(&mirroring));
	if (!mirroring.offered.count)
		return NULL;
	recall_stamps(&mirroring);
	struct error *err = copy_versions(&mirroring);
	if (err && !is_about_one_version(err) && err->kind != ERR_INTERRUPTED)
		return err;
	return finish(&mirroring, err);
}

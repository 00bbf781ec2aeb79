#include "core/prune/prune.h"

#include "base/interrupt.h"
#include "base/pool.h"
#include "base/report.h"
#include "core/dataset/discover.h"
#include "core/dataset/heartbeat.h"
#include "core/dataset/keyring.h"
#include "core/dataset/recognize.h"
#include "core/dataset/tidy.h"
#include "core/dataset/trial.h"
#include "core/delta/update.h"
#include "core/pool/objects.h"
#include "core/prune/archive_make.h"
#include "core/prune/removal.h"
#include "core/read/archive.h"
#include "core/read/footprint.h"
#include "core/read/resolve.h"
#include "core/version/gap.h"
#include "core/version/outcome.h"
#include "core/version/renamed.h"
#include "core/version/tag.h"
#include "core/write/settle.h"
#include "core/write/suspension.h"

#define WALK_TRIES 3
/* Each archive takes the memory of a transfer and of a compressor. */
#define ARCHIVES_AT_ONCE 4
/* For the manifest and the headers of a small archive. */
#define ARCHIVE_OVERHEAD KIB
#define BEATS_TO_MISS 3

/* Tries again, since a directory that another prune removes during the walk looks protected. */
static struct error *try_deleting_tree(struct store *store, const char *key)
{
	struct error *err = store_check_removable(store, key);
	for (int tries = 1; tries < WALK_TRIES && error_catch(&err, ERR_DENIED); tries++)
		err = store_check_removable(store, key);
	return error_ignore(err, ERR_NOT_FOUND);
}

/* A server refuses to delete a key that is protected, whether or not the key exists. */
static struct error *try_deleting_in(struct store *store, const char *dir)
{
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *key = str_format("%s/%s", dir, token);
	TRY(store_remove(store, key));
	return try_deleting_tree(store, dir);
}

/* The folders of the versions are entries of the dataset's own directory. */
static struct error *try_deleting_at_top(struct store *store)
{
	if (!store_traits(store)->directories)
		return NULL;
	/* A full disk may refuse the probe, and that is no reason to keep versions. */
	struct error *err = store_touch(store, PERMISSION_PROBE);
	if (error_catch(&err, ERR_FAILED) || error_catch(&err, ERR_NOT_FOUND) ||
	    error_catch(&err, ERR_CONFLICT))
		return NULL;
	return error_first(err, store_remove(store, PERMISSION_PROBE));
}

static struct error *try_deleting(struct dataset *dataset, const struct strlist *names)
{
	struct store *store = dataset->store;
	SCOPED(strlist_release) struct strlist absent = { 0 };
	char token[TOKEN_SIZE];
	random_token(token);
	strlist_take(&absent, dataset_outcome_key(token));
	/* Where each key takes a request, the oldest and the newest version stand for all. */
	for (size_t i = 0; i < names->count; i++)
		if (!i || i == names->count - 1 || !store_removes_singly(store))
			strlist_take(&absent,
				     str_format("%s/%s.%s", names->items[i], dataset->name, token));
	if (!store_traits(store)->local)
		TRY(store_remove_files(store, &absent));
	TRY(try_deleting_at_top(store));
	struct error *err = objects_find(dataset);
	SCOPED(str_drop) char *pool = object_key("");
	return err ? error_ignore(err, ERR_NOT_FOUND) : try_deleting_in(store, pool);
}

/*
 * Tries deleting what a removal of the versions would: folders, outcomes and objects. This comes
 * before the commit point, or a user who may write but not delete would hide them and free nothing.
 */
static struct error *check_may_remove(struct dataset *dataset, const struct strlist *names)
{
	return error_wrap(names->count ? try_deleting(dataset, names) : NULL,
			  "no version of %s was removed, since a trial of deleting failed",
			  dataset->url);
}

void prune_result_release(struct prune_result *result)
{
	decisions_release(&result->decisions);
	swept_release(&result->swept);
}

struct pruning {
	struct dataset *dataset;
	const struct prune_options *options;
	struct decisions *decisions;
	struct error **failures; /* for each decision; ERR_SKIP if the version has gone meanwhile */
};

static bool has_gone(struct dataset *dataset, const char *name)
{
	SCOPED(version_release) struct version version = { 0 };
	SCOPED(error_drop)
	struct error *err = version_look(dataset, name, (struct look){ 0 }, &version);
	return !err && version.state != VERSION_VISIBLE;
}

/* One version that cannot be deleted or archived must not hold up all the others. */
static struct error *prepare_doomed(size_t index, void *arg)
{
	const struct pruning *pruning = arg;
	const struct decision *decision = &pruning->decisions->items[index];
	if (decision->reasons)
		return NULL;
	struct error *err =
		error_wrap(try_deleting_tree(pruning->dataset->store, decision->name),
			   "version %s of %s is kept", decision->name, pruning->dataset->url);
	if (!err && pruning->options->archive)
		err = archive_make(pruning->dataset, decision->name, pruning->options->archive_dir);
	if (error_is(err, ERR_INTERRUPTED) || error_is(err, ERR_TRANSIENT))
		return err;
	/* Another prune may have taken the version, but a missing bucket is ERR_NOT_FOUND too. */
	if (error_is(err, ERR_NOT_FOUND) && has_gone(pruning->dataset, decision->name))
		err->kind = ERR_SKIP;
	pruning->failures[index] = err;
	return NULL;
}

/* The names come out sorted, since the decisions are newest first. */
static void list_doomed(const struct decisions *decisions, struct strlist *out)
{
	for (size_t i = decisions->count; i--;)
		if (!decisions->items[i].reasons)
			strlist_add(out, decisions->items[i].name);
}

static void note_removed(struct decisions *decisions, const struct strlist *removed)
{
	for (size_t i = 0; i < decisions->count; i++)
		decisions->items[i].removed |= strlist_find(removed, decisions->items[i].name) >= 0;
}

static struct error *remove_doomed(struct dataset *dataset, const struct prune_options *options,
				   struct decisions *decisions)
{
	SCOPED(memory_drop)
	struct error **failures = memory_zeroed(decisions->count, sizeof(void *));
	SCOPED(strlist_release) struct strlist doomed = { 0 }, removed = { 0 };
	struct error *failure = NULL;
	list_doomed(decisions, &doomed);
	TRY(check_may_remove(dataset, &doomed));
	/*
	 * A Delta log that is behind catches up cheaply only while the version that it shows is
	 * there. A failure may be due to a version that is about to go, so prune() tries again.
	 */
	if (doomed.count)
		error_free(delta_update(dataset, DELTA_KEEP));
	strlist_release(&doomed);
	if (options->archive)
		report_transfer("archiving", SIZE_UNKNOWN);
	struct error *err = pool_for(decisions->count, ARCHIVES_AT_ONCE, prepare_doomed,
				     &(struct pruning){ dataset, options, decisions, failures });
	for (size_t i = decisions->count; i--;) {
		if (!decisions->items[i].reasons && !failures[i])
			strlist_add(&doomed, decisions->items[i].name);
		failure = error_first(failure, error_ignore(failures[i], ERR_SKIP));
	}
	if (!err)
		err = removal_run(dataset, &doomed, options->force, &removed);
	note_removed(decisions, &removed);
	return error_first(err, failure);
}

/* A pointer could name any file, so that file must prove to be this version's archive. */
static struct error *remove_pointed_to(struct dataset *dataset, const char *name)
{
	SCOPED(store_drop) struct store *file = NULL;
	SCOPED(version_release) struct version version = { 0 };
	TRY(archive_follow_pointer(dataset, name, &file));
	if (!file)
		return NULL;
	struct error *err = archive_open(dataset, file, name, &version);
	if (err)
		return error_ignore(err, ERR_NOT_FOUND);
	if (archive_is_own(dataset, &version))
		return store_remove(file, "");
	report_warning("%s was made for a dataset in another place, so it stays", store_url(file));
	return NULL;
}

static struct error *remove_archive(size_t index, void *arg)
{
	const struct pruning *pruning = arg;
	struct decision *decision = &pruning->decisions->items[index];
	if (decision->reasons)
		return NULL;
	TRY(interrupt_check());
	SCOPED(strlist_release) struct strlist keys = { 0 };
	strlist_take(&keys, str_format(ARCHIVE_DIR "/%s" ARCHIVE_SUFFIX, decision->name));
	strlist_take(&keys, str_format(ARCHIVE_DIR "/%s" POINTER_SUFFIX, decision->name));
	TRY(remove_pointed_to(pruning->dataset, decision->name));
	TRY(store_remove_files(pruning->dataset->store, &keys));
	decision->removed = true;
	return NULL;
}

static struct error *remove_doomed_archives(struct dataset *dataset, struct decisions *decisions)
{
	SCOPED(strlist_release) struct strlist doomed = { 0 };
	list_doomed(decisions, &doomed);
	if (doomed.count)
		TRY(error_wrap(try_deleting_in(dataset->store, ARCHIVE_DIR),
			       "no archive of %s was removed, since a trial of deleting failed",
			       dataset->url));
	TRY(gaps_record(dataset, &doomed, true));
	return pool_for(decisions->count, ARCHIVES_AT_ONCE, remove_archive,
			&(struct pruning){ dataset, .decisions = decisions });
}

static struct error *carry_out(struct dataset *dataset, const struct prune_options *options,
			       struct decisions *decisions)
{
	/* sweep() asks for the password only if it finds key records, and those may be lost. */
	if (dataset_is_encrypted(dataset))
		TRY(keyring_unlock(dataset));
	if (options->dry_run)
		return NULL;
	return options->archived ? remove_doomed_archives(dataset, decisions)
				 : remove_doomed(dataset, options, decisions);
}

static struct error *needs_force(struct dataset *dataset, const char *name, const char *why)
{
	return error_hint(error_new(ERR_CONFLICT, "version %s of %s %s", name, dataset->url, why),
			  "--force removes it all the same");
}

/* With --force the user says that the writer is dead, so a few missed beats are proof enough. */
static struct error *check_silent(struct dataset *dataset, struct claims *claims, const char *name)
{
	int64_t now, last_heard = claims_last_heard(claims, name, CLAIM_WRITERS);
	TRY(trial_store_time(dataset, &now));
	int64_t silence = BEATS_TO_MISS * heartbeat_period(dataset) + SECOND;
	TRY(clock_sleep(LESSER(silence, last_heard + silence - now)));
	TRY(claims_list(dataset, claims));
	if (claims_last_heard(claims, name, CLAIM_WRITERS) > last_heard)
		return error_new(ERR_CONFLICT, "version %s of %s is still being written", name,
				 dataset->url);
	return NULL;
}

/* Frees a name that a writer holds. If the writer has published, carry_out() must do the rest. */
static struct error *take_from_writer(struct dataset *dataset, struct claims *claims,
				      struct decision *decision)
{
	json_auto_t *outcome = NULL;
	enum settlement settlement = SETTLED_DEAD;
	SCOPED(suspension_release) struct suspension suspension = { 0 };
	error_free(suspension_read(dataset, decision->name, &suspension));
	if (!suspension.is_final)
		TRY(check_silent(dataset, claims, decision->name));
	if (!claims_have(claims, decision->name, CLAIM_WRITERS))
		return NULL;
	struct error *err = outcome_fence(dataset, decision->name, &outcome);
	if (!err)
		err = settle(dataset, claims, decision->name, &settlement);
	if (!error_catch(&err, ERR_DAMAGED) && (err || settlement != SETTLED_DEAD))
		return err;
	if (outcome_is_suspended(outcome)) {
		TRY(suspension_read(dataset, decision->name, &suspension));
		decision->removed = true;
		return suspension.name ? suspension_retire(dataset, &suspension, true) : NULL;
	}
	if (!outcome_is_tombstone(outcome)) {
		/* The manifest or job is damaged. Unclaimed, the version is removed as usual. */
		SCOPED(strlist_release) struct strlist keys = { 0 };
		claims_keys(claims, decision->name, CLAIM_WRITERS, &keys);
		return store_remove_files(dataset->store, &keys);
	}
	decision->removed = true;
	return settle_clear(dataset, &(struct strlist){ &decision->name, 1 }, claims);
}

static struct error *check_unprotected(struct dataset *dataset, const struct claims *claims,
				       const char *name)
{
	SCOPED(tags_release) struct tags tags = { 0 };
	SCOPED(history_release) struct history history;
	SCOPED(version_release) struct version latest = { 0 };
	history_start(&history, dataset, TIME_LAST);
	if (claims_have(claims, name, CLAIM_WRITERS))
		return needs_force(dataset, name, "is held by a writer");
	TRY(tags_read_strictly(dataset, &tags));
	if (tags_on(&tags, name, NULL))
		return needs_force(dataset, name, "has a tag");
	struct error *err = resolve_newest(&history, RECORD_HEADER, &latest);
	if (str_equal(latest.name, name))
		return needs_force(dataset, name, "is the latest");
	return error_ignore(err, ERR_DAMAGED);
}

/* Readers refuse a name that is damaged, held or half removed, but it must still be removable. */
static struct error *has_remains(struct dataset *dataset, const struct claims *claims,
				 const char *name, bool *out)
{
	SCOPED(str_drop) char *key = dataset_outcome_key(name);
	struct store_info info;
	*out = claims_have(claims, name, CLAIM_WRITERS | CLAIM_REMOVE);
	if (*out)
		return NULL;
	struct error *err = store_stat(dataset->store, key, &info);
	if (error_catch(&err, ERR_NOT_FOUND)) {
		str_replace(&key, dataset_marker_key(dataset, name));
		err = store_stat(dataset->store, key, &info);
	}
	*out = !err;
	return error_ignore(err, ERR_NOT_FOUND);
}

/* A foreign version has no outcome, and in an encrypted dataset it is damage. */
static bool is_foreign_in_encrypted(struct dataset *dataset, const char *typed)
{
	char respelled[NAME_SIZE];
	const char *name = name_from_text(typed, respelled) ? respelled : typed;
	if (!dataset_is_encrypted(dataset) || !*name || *name == '.' || strchr(name, '/'))
		return false;
	SCOPED(str_drop) char *key = dataset_payload_key(dataset, name);
	SCOPED(error_drop)
	struct error *err = store_find(dataset->store, key, &(struct store_info){ 0 });
	return !err;
}

static struct error *choose_named(struct dataset *dataset, const struct prune_options *options,
				  const struct claims *claims, struct decisions *out)
{
	SCOPED(version_release) struct version version = { 0 };
	char name[NAME_SIZE];
	bool remains = false;
	if (name_from_text(options->version, name))
		TRY(has_remains(dataset, claims, name, &remains));
	struct error *err =
		resolve(dataset, &(struct selector){ options->version }, RECORD_HEADER, &version);
	if (remains && (error_catch(&err, ERR_NOT_FOUND) || error_catch(&err, ERR_DAMAGED) ||
			error_catch_cold(&err) || version.archive)) {
		decisions_add(out, name);
		return NULL;
	}
	if (error_is(err, ERR_DAMAGED) && is_foreign_in_encrypted(dataset, options->version)) {
		decisions_add(out,
			      name_from_text(options->version, name) ? name : options->version);
		return error_ignore_any(err);
	}
	TRY(err);
	if (version.archive && options->archive)
		return NULL;
	if (version.archive)
		return error_hint(error_new(ERR_NOT_FOUND, "version %s of %s is only an archive",
					    version.name, dataset->url),
				  "--archived removes that");
	decisions_add(out, version.name);
	return NULL;
}

/* Does any version or archive have `name` as its parent? */
static struct error *is_parent(struct dataset *dataset, const char *name, bool *out)
{
	SCOPED(strlist_release) struct strlist names = { 0 }, archives = { 0 };
	TRY(history_names(dataset, &names));
	TRY(history_archives(dataset, &archives));
	for (size_t i = 0; i < archives.count; i++)
		strlist_add(&names, archives.items[i]);
	strlist_sort(&names);
	*out = false;
	for (size_t i = 0; i < names.count && !*out; i++) {
		SCOPED(version_release) struct version later = { 0 };
		if (strcmp(names.items[i], name) > 0)
			TRY(error_ignore(resolve(dataset, &(struct selector){ names.items[i] },
						 RECORD_HEADER, &later),
					 ERR_NOT_FOUND, ERR_DAMAGED, ERR_DENIED));
		*out = str_equal(record_text(later.manifest, "parent"), name);
	}
	return NULL;
}

/* Records the gap of a version that is lost. A mistyped name gets none: it would stop --as-of. */
static struct error *give_up_lost(struct dataset *dataset, const struct prune_options *options,
				  struct decisions *out)
{
	SCOPED(strlist_release) struct strlist asked = { 0 }, lost = { 0 };
	char name[NAME_SIZE];
	bool was_version = false;
	if (!options->force || options->archive || !name_from_text(options->version, name))
		return NULL;
	strlist_add(&asked, name);
	TRY(gaps_find_lost(dataset, &asked, &lost));
	if (lost.count)
		TRY(is_parent(dataset, name, &was_version));
	if (!was_version)
		return NULL;
	if (!options->dry_run)
		TRY(gaps_record(dataset, &lost, false));
	decisions_add(out, name);
	out->items->removed = !options->dry_run;
	return NULL;
}

static struct error *prune_named(struct dataset *dataset, const struct prune_options *options,
				 struct prune_result *out)
{
	struct decisions *decisions = &out->decisions;
	SCOPED(claims_release) struct claims claims = { 0 };
	TRY(claims_list(dataset, &claims));
	TRY(keyring_admit(dataset, &claims));
	SCOPED(error_drop) struct error *err = choose_named(dataset, options, &claims, decisions);
	if (error_is(err, ERR_NOT_FOUND))
		TRY(give_up_lost(dataset, options, decisions));
	if (err || !decisions->count)
		return decisions->count ? NULL : TAKE(err);
	struct decision *decision = decisions->items;
	TRY(policy_measure(dataset, decisions));
	if (!options->force && decision->reasons & KEEP_OTHER_FILES) {
		SCOPED(str_drop)
		char *why = str_format("shares its folder with %s, which would be deleted too",
				       decision->other_file);
		return needs_force(dataset, decision->name, why);
	}
	decision->reasons = 0;
	if (!options->force)
		TRY(check_unprotected(dataset, &claims, decision->name));
	/* The figure is only for a remark, and the version may be going because it is damaged. */
	error_free(footprint_shared(dataset, decision->name, &out->bytes_kept));
	if (options->dry_run)
		return NULL;
	if (claims_have(&claims, decision->name, CLAIM_WRITERS))
		TRY(take_from_writer(dataset, &claims, decision));
	if (!decision->removed)
		TRY(carry_out(dataset, options, decisions));
	if (!decision->removed)
		return needs_force(dataset, decision->name, "is in use");

	bool is_archived;
	TRY(history_has_archive(dataset, decision->name, &is_archived));
	if (is_archived && !options->archive)
		report_warning("version %s still has an archive; --archived removes that",
			       decision->name);
	return NULL;
}

static struct error *prune_named_archive(struct dataset *dataset,
					 const struct prune_options *options,
					 struct decisions *decisions)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	char name[NAME_SIZE];
	TRY(history_archives(dataset, &names));
	if (!name_from_text(options->version, name) || strlist_find(&names, name) < 0)
		return error_new(ERR_NOT_FOUND, "%s has no archive of %s", dataset->url,
				 options->version);
	TRY(keyring_unlock(dataset));
	decisions_add(decisions, name);
	return carry_out(dataset, options, decisions);
}

static void warn_of_other_files(const struct dataset *dataset, const struct decisions *decisions)
{
	for (size_t i = 0; i < decisions->count; i++)
		if (decisions->items[i].reasons == KEEP_OTHER_FILES)
			report_warning("version %s of %s is kept: its folder also holds %s",
				       decisions->items[i].name, dataset->url,
				       decisions->items[i].other_file);
}

static struct error *prune_by_rules(struct dataset *dataset, const struct prune_options *options,
				    struct prune_result *out)
{
	/* A damaged leftover must not stop the prune, or the disk would fill up. */
	struct error *unswept = sweep(dataset, options->dry_run, options->force, &out->swept);
	if (options->leftovers || (unswept && unswept->kind != ERR_DAMAGED))
		return unswept;
	struct error *err = (options->archived ? policy_decide_archives : policy_decide)(
		dataset, &options->rules, options->dry_run, &out->decisions);
	warn_of_other_files(dataset, &out->decisions);
	return error_first(err ? err : carry_out(dataset, options, &out->decisions), unswept);
}

static struct error *foresee_gain(struct dataset *dataset, struct prune_result *result)
{
	struct decisions *decisions = &result->decisions;
	SCOPED(strlist_release) struct strlist doomed = { 0 };
	SCOPED(footprint_release) struct footprint footprint = { 0 };
	list_doomed(decisions, &doomed);
	struct error *err = footprint_measure(dataset, &doomed, false, &footprint);
	if (err && err->is_cold)
		err->kind = ERR_DAMAGED;
	/* The damage may go with a version that is to be removed. */
	if (error_is(err, ERR_DAMAGED))
		report_warning("cannot tell what would be freed: %s", err->message);
	if (err)
		return error_ignore(err, ERR_DAMAGED);
	for (size_t i = decisions->count, n = 0; i--;)
		if (!decisions->items[i].reasons)
			decisions->items[i].frees = footprint.holdings[n++].frees;
	result->found_objects = footprint.found_objects;
	result->collected =
		(struct collected){ footprint.objects_freed, footprint.object_bytes_freed };
	return NULL;
}

/*
 * Estimates each archive's size as if it did not compress, since only making it would tell.
 * Archives within the dataset use up the space that the removals free.
 */
static void foresee_archives(const struct prune_options *options, struct decisions *decisions)
{
	uint64_t unpaid = 0;
	for (size_t i = 0; i < decisions->count; i++) {
		struct decision *decision = &decisions->items[i];
		if (decision->reasons || decision->bytes == SIZE_UNKNOWN)
			continue;
		decision->takes = decision->bytes + decision->bytes / 128 + ARCHIVE_OVERHEAD;
		unpaid += options->archive_dir ? 0 : decision->takes;
	}
	for (size_t i = 0; i < decisions->count; i++) {
		uint64_t paid = LESSER(unpaid, decisions->items[i].frees);
		decisions->items[i].frees -= paid;
		unpaid -= paid;
	}
}

static bool has_removed(const struct decisions *decisions)
{
	for (size_t i = 0; i < decisions->count; i++)
		if (decisions->items[i].removed)
			return true;
	return false;
}

static void warn_if_bytes_stay(struct dataset *dataset, const struct decisions *decisions)
{
	if (decisions->count && decisions->items[0].removed && store_keeps_removed(dataset->store))
		report_warning(
			"the store keeps removed data, as a versioned bucket does: the bytes "
			"of %s stay until it expires them",
			decisions->items[0].name);
}

struct error *prune(struct dataset *dataset, const struct prune_options *options,
		    struct prune_result *out)
{
	if (options->archive_dir && store_contains(dataset->store, options->archive_dir))
		return error_new(ERR_USAGE,
				 "the archives of %s cannot go to %s, which is within it",
				 dataset->url, store_url(options->archive_dir));
	TRY(dataset_check_exists(dataset));
	TRY(renamed_check(dataset));
	TRY(discover_check_outside(dataset->store));
	if (options->archive_dir)
		TRY(discover_check_outside(options->archive_dir));
	struct error *err = !options->version ? prune_by_rules(dataset, options, out)
			    : options->archived
				    ? prune_named_archive(dataset, options, &out->decisions)
				    : prune_named(dataset, options, out);
	if (!err && !options->archived && options->dry_run)
		err = foresee_gain(dataset, out);
	if (!err && options->archive && options->dry_run)
		foresee_archives(options, &out->decisions);
	/* One version that could not be archived or removed must not keep the others' objects. */
	if (!options->archived && !options->dry_run && (!err || has_removed(&out->decisions)) &&
	    !error_is(err, ERR_TRANSIENT))
		err = error_first(err, collect(dataset, &out->collected));
	if (!options->dry_run && !error_is(err, ERR_TRANSIENT))
		err = error_first(err, has_removed(&out->decisions) || out->collected.objects
					       ? delta_forget_pruned(dataset)
					       : delta_update(dataset, DELTA_KEEP));
	if (options->version && !options->archive)
		warn_if_bytes_stay(dataset, &out->decisions);
	if (!options->dry_run)
		tidy_dataset(dataset, 0);
	return err;
}

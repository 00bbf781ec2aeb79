#include "core/repair/repair.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "base/report.h"
#include "core/dataset/heartbeat.h"
#include "core/dataset/keyring.h"
#include "core/layout/layout.h"
#include "core/pool/replace.h"
#include "core/prune/archive_make.h"
#include "core/read/archive.h"
#include "core/read/open.h"
#include "core/repair/shelves.h"
#include "core/repair/turn.h"
#include "core/version/outcome.h"
#include "core/version/privacy.h"
#include "core/version/renamed.h"

struct repair {
	struct mending mending;
	struct audit *audit;
	struct shelves shelves;
	struct turn turn;
	struct known_objects own_known, *known;
	char *claim; /* on the version under repair, once its folder is to be written */
	struct heartbeat *heartbeat; /* of that claim, once no prune is known to have come first */
	int64_t looked_at;
	pthread_mutex_t lock;	/* for those three, while files are written together */
	struct strlist written; /* the keys, for that version */
	json_t *told;		/* all the keys so far */
	bool has_mended_plain, has_prepared;
};

static struct error *removed_meanwhile(const struct mending *mending)
{
	return error_new(ERR_NOT_FOUND, "version %s of %s was removed while it was being mended",
			 mending->version->name, mending->dataset->url);
}

static bool is_manifest_of(const json_t *outcome, const struct version *version)
{
	return record_is(outcome, "manifest") &&
	       str_equal(record_text(outcome, "token"), record_text(version->manifest, "token"));
}

/* A repair that is run again makes the same claim, and so takes over that of a killed one. */
static char *claim_of(const struct version *version)
{
	char token[TOKEN_SIZE];
	struct hash hash = hash_of(version->name, strlen(version->name));
	str_hex(hash.bytes, (TOKEN_SIZE - 1) / 2, token);
	return claim_key(version->name, token, CLAIM_TAG);
}

/*
 * A file that landed in the folder of a removed version would be taken for another program's
 * version. So we keep prunes away as a tagger does: we see a prune's claim, or the prune sees ours.
 */
static struct error *hold_version(struct repair *repair)
{
	const struct mending *mending = &repair->mending;
	struct dataset *dataset = mending->dataset;
	const char *name = mending->version->name;
	SCOPED(claims_release) struct claims claims = { 0 };
	SCOPED(record_release) struct record outcome = { 0 };
	int64_t began = clock_elapsed();
	/* undo_if_removed() has the last word, so a look for each file would be a waste. */
	if (repair->heartbeat && began - repair->looked_at < SECOND)
		return NULL;
	if (!repair->heartbeat) {
		str_replace(&repair->claim, claim_of(mending->version));
		TRY(store_touch(dataset->store, repair->claim));
		TRY(store_flush_one(dataset->store, repair->claim));
		TRY(claims_list(dataset, &claims));
	}
	TRY(outcome_read(dataset, name, RECORD_HEADER, &outcome));
	if (!is_manifest_of(outcome.header, mending->version))
		return removed_meanwhile(mending);
	if (claims_have(&claims, name, CLAIM_REMOVE))
		return error_hint(error_new(ERR_CONFLICT,
					    "a prune is about to remove version %s of %s", name,
					    dataset->url),
				  "try again when it has ended");
	/* A forced prune waits only for a fresh claim, and one file may outlast the lease. */
	if (!repair->heartbeat)
		repair->heartbeat = heartbeat_start(dataset, repair->claim, began);
	repair->looked_at = began;
	return NULL;
}

static struct error *may_write(struct mending *mending)
{
	struct repair *repair = (struct repair *)mending;
	pthread_mutex_lock(&repair->lock);
	struct error *err = hold_version(repair);
	pthread_mutex_unlock(&repair->lock);
	return err;
}

/* A prune with --force outwaits a claim that falls silent, so what we wrote after it has to go. */
static struct error *undo_if_removed(struct mending *mending, bool *is_removed)
{
	struct dataset *dataset = mending->dataset;
	const char *name = mending->version->name;
	SCOPED(claims_release) struct claims claims = { 0 };
	SCOPED(record_release) struct record outcome = { 0 };
	TRY(claims_list(dataset, &claims));
	TRY(outcome_read(dataset, name, RECORD_HEADER, &outcome));
	*is_removed = !is_manifest_of(outcome.header, mending->version);
	if (record_is(outcome.header, "manifest") || claims_have(&claims, name, CLAIM_WRITERS))
		return NULL;
	return store_remove_tree(dataset->store, name);
}

/* Ends the writes in the version's folder, which have given `err`. */
static struct error *withdraw(struct repair *repair, struct error *err)
{
	SCOPED(str_drop) char *claim = TAKE(repair->claim);
	bool is_removed = false;
	if (!claim)
		return err;
	INTERRUPT_HOLD_OFF();
	heartbeat_drop(&repair->heartbeat);
	repair->heartbeat = NULL;
	struct error *late = undo_if_removed(&repair->mending, &is_removed);
	if (!late)
		late = store_remove(repair->mending.dataset->store, claim);
	if (is_removed && !late && !error_is(err, ERR_INTERRUPTED))
		return error_first(removed_meanwhile(&repair->mending), err);
	return error_first(err, late);
}

static void tell(struct repair *repair, const char *version, const char *key)
{
	struct audit *audit = repair->audit;
	if (json_object_get(repair->told, key))
		return;
	json_object_set_new_nocheck(repair->told, key, json_true());
	audit->mended++;
	audit->report(audit->arg, version, repair->mending.dry_run ? "mendable" : "mended", key);
}

static void note_written(struct mending *mending, const char *key)
{
	struct repair *repair = (struct repair *)mending;
	if (!mending->dry_run)
		strlist_add(&repair->written, key);
	repair->has_mended_plain |= !mending->dry_run && !object_at_key(key);
	tell(repair, mending->version->name, key);
}

static void begin(struct repair *repair, struct version *version)
{
	repair->mending.version = version;
	repair->shelves.version = version->name;
	repair->known = repair->audit->known ? repair->audit->known : &repair->own_known;
	strlist_release(&repair->written);
}

static struct error *refresh_known(struct repair *repair)
{
	for (size_t i = 0; i < repair->written.count; i++)
		TRY(known_objects_refresh(repair->known, repair->mending.dataset,
					  repair->written.items[i]));
	return NULL;
}

static struct error *list_files(struct repair *repair)
{
	struct mending *mending = &repair->mending;
	struct error *err = version_list_files(mending->dataset, mending->version);
	if (!error_is(err, ERR_DAMAGED) || !mending->version->pages.count)
		return err;
	error_free(err);
	TRY(mend_pages(mending));
	if (repair->written.count) {
		shelves_reset_own(&repair->shelves);
		json_object_clear(mending->settled);
	}
	TRY(refresh_known(repair));
	return version_list_files(mending->dataset, mending->version);
}

/* An extra file in a version is removed only if it is a killed repair's unfinished write. */
static struct error *mend_extra(struct repair *repair, const char *key)
{
	struct mending *mending = &repair->mending;
	if (!str_after(path_base(key), STORE_TEMP_PREFIX) ||
	    !claims_have(repair->audit->claims, mending->version->name, CLAIM_TAG)) {
		report_warning("%s/%s is not part of its version: move it away",
			       mending->dataset->url, key);
		return NULL;
	}
	if (!mending->dry_run)
		TRY(store_remove(mending->dataset->store, key));
	note_written(mending, key);
	return NULL;
}

static struct error *mend_findings(struct repair *repair, const struct verdict *verdict,
				   const struct subset *damaged)
{
	struct mending *mending = &repair->mending;
	SCOPED(str_drop)
	char *payload = dataset_payload_key(mending->dataset, mending->version->name);
	bool misses_some = false;
	for (size_t i = 0; i < verdict->count; i++) {
		const struct finding *finding = &verdict->items[i];
		const char *path = path_below(finding->key, payload);
		const struct file *file =
			path ? filelist_find(&mending->version->files, path) : NULL;
		misses_some |= finding->kind == FINDING_MISSING;
		if (finding->kind == FINDING_EXTRA)
			TRY(mend_extra(repair, finding->key));
		else if (file)
			subset_set(damaged, file, true);
		else if (object_at_key(finding->key))
			TRY(mend_page_at(mending, object_at_key(finding->key)));
	}
	if (misses_some)
		TRY(mend_frame(mending));
	return mend_files(mending, (struct harm){ damaged, &verdict->unsound });
}

/* Any source's version of the same name will do, archived or not, if it lists the same files. */
static struct error *copy_archive(struct repair *repair, struct dataset *source, const char *name,
				  const struct version *ours, bool *done)
{
	SCOPED(version_release) struct version theirs = { 0 };
	SCOPED(content_drop) struct content *content = NULL;
	SCOPED(original_release) struct original original = { 0 };
	TRY(version_look(source, name, (struct look){ RECORD_WHOLE }, &theirs));
	if (theirs.state != VERSION_VISIBLE)
		TRY(archive_look(source, name, &theirs));
	if (theirs.state != VERSION_VISIBLE)
		return NULL;
	TRY(content_of_version(source, &theirs, &content));
	TRY(content_hash_all(content));
	if (ours->listed && !filelist_equal(&ours->files, &theirs.files, true))
		return NULL;
	TRY(privacy_on_leaving(source, &theirs));
	TRY(original_of(source->url, &theirs, &original));
	struct store_info info = { 0 };
	SCOPED(str_drop) char *key = str_format(ARCHIVE_DIR "/%s" ARCHIVE_SUFFIX, name);
	TRY(store_stat(repair->mending.dataset->store, key, &info));
	filelist_withhold_below(&theirs.files, "", info.withheld);
	TRY(repair->mending.dry_run ? content_each(content, NULL, 1, NULL, NULL)
				    : archive_copy(repair->mending.dataset, &original, content));
	tell(repair, name, key);
	*done = true;
	return NULL;
}

static struct error *mend_archive(struct repair *repair, const char *name, bool *done)
{
	struct spares *spares = &repair->shelves.spares;
	SCOPED(version_release) struct version ours = { 0 };
	/* A damaged archive may no longer show that its dataset is encrypted. */
	TRY(keyring_admit(repair->mending.dataset, repair->audit->claims));
	TRY(error_ignore(archive_look(repair->mending.dataset, name, &ours), ERR_DAMAGED));
	struct dataset *source;
	for (size_t i = 0; !*done && (source = spares->dataset(spares, i)); i++)
		TRY(error_ignore(copy_archive(repair, source, name, &ours, done), ERR_DAMAGED,
				 ERR_NOT_FOUND));
	if (!*done)
		report_warning(
			"cannot mend the archive of %s: it has to lie in %s, and a source has "
			"to have that version",
			name, repair->mending.dataset->url);
	*done &= !repair->mending.dry_run;
	return NULL;
}

static struct error *check_archive(struct repair *repair, struct version *version,
				   struct verdict *out)
{
	struct dataset *dataset = repair->mending.dataset;
	const struct strlist *recorded = &repair->audit->claims->damaged;
	SCOPED(error_drop)
	struct error *err = verify_version(dataset, version, recorded, NULL, out);
	SCOPED(str_drop) char *name = str_copy(version->name);
	bool done = false;
	if (err ? err->kind == ERR_DAMAGED : out->count > 0)
		TRY(mend_archive(repair, name, &done));
	if (!done)
		return TAKE(err);
	verdict_release(out);
	TRY(archive_look(dataset, name, version));
	return verify_version(dataset, version, recorded, NULL, out);
}

static struct error *drop_dead_claim(struct repair *repair)
{
	const struct version *version = repair->mending.version;
	SCOPED(str_drop) char *claim = claim_of(version);
	if (repair->mending.dry_run ||
	    !claims_have(repair->audit->claims, version->name, CLAIM_TAG))
		return NULL;
	return store_remove(repair->mending.dataset->store, claim);
}

/* Comes before the first look, which could otherwise catch another repair half-way. */
static struct error *prepare(struct repair *repair)
{
	struct dataset *dataset = repair->mending.dataset;
	if (repair->has_prepared || repair->mending.dry_run)
		return NULL;
	TRY(turn_take(&repair->turn, dataset));
	repair->has_prepared = true;
	repair->mending.turn = repair->turn.heartbeat;
	return objects_drop_standbys(dataset);
}

static struct error *check_and_mend(void *arg, struct version *version, struct verdict *out)
{
	struct repair *repair = arg;
	struct dataset *dataset = repair->mending.dataset;
	SCOPED(claims_release) struct claims claims = { 0 };
	if (version->archive)
		return check_archive(repair, version, out);
	begin(repair, version);
	TRY(prepare(repair));
	TRY(list_files(repair));
	TRY(verify_version(dataset, version, &repair->audit->claims->damaged, repair->known, out));
	SUBSET(damaged, &version->files);
	if (version->manifest && (out->count || out->unsound.count))
		TRY(version_confirm(dataset, version,
				    withdraw(repair, mend_findings(repair, out, &damaged))));
	TRY(drop_dead_claim(repair));
	if (!repair->written.count)
		return NULL;
	TRY(refresh_known(repair));
	TRY(claims_list(dataset, &claims));
	verdict_release(out);
	return verify_again(dataset, version, &claims.damaged, repair->known, &damaged, out);
}

static struct error *restore_payload(struct mending *mending)
{
	SCOPED(str_drop) char *payload = layout_payload_key(mending->dataset, mending->version);
	TRY(mend_frame(mending));
	return payload ? mend_files(mending, (struct harm){ NULL, &(struct strlist){ 0 } }) : NULL;
}

static struct error *revive(void *arg, const char *name, bool archived, bool *done)
{
	struct repair *repair = arg;
	SCOPED(version_release) struct version version = { 0 };
	if (archived)
		return mend_archive(repair, name, done);
	TRY(look_past_loss(repair->mending.dataset, name, &version));
	if (!version.lost_payload || !version.manifest)
		return NULL;
	TRY(prepare(repair));
	begin(repair, &version);
	*done = !repair->mending.dry_run;
	return withdraw(repair, restore_payload(&repair->mending));
}

struct error *repair_lost(struct repair *repair)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	TRY(renamed_check(repair->mending.dataset));
	TRY(audit_names(repair->mending.dataset, &names));
	for (size_t i = 0; i < names.count; i++)
		TRY(error_ignore(revive(repair, names.items[i], false, &(bool){ false }),
				 ERR_DAMAGED, ERR_NOT_FOUND));
	return NULL;
}

struct error *repair_conclude(struct repair *repair)
{
	struct dataset *dataset = repair->mending.dataset;
	SCOPED(claims_release) struct claims claims = { 0 };
	SCOPED(strlist_release) struct strlist names = { 0 }, ids = { 0 };
	if (!repair->has_mended_plain)
		return NULL;
	TRY(claims_list(dataset, &claims));
	for (size_t i = 0; i < claims.damaged.count; i++)
		if (!damage_is_of_object(claims.damaged.items[i]))
			strlist_add(&ids, claims.damaged.items[i]);
	if (ids.count)
		TRY(audit_names(dataset, &names));
	for (size_t i = names.count; i--;) {
		SCOPED(version_release) struct version version = { 0 };
		struct error *err = version_look(dataset, names.items[i],
						 (struct look){ RECORD_WHOLE }, &version);
		if (!err && version.state == VERSION_VISIBLE)
			err = verify_recorded(dataset, &version, &ids);
		if (error_is(err, ERR_DAMAGED))
			report_warning("version %s is damaged too: --all covers every version",
				       names.items[i]);
		if (err)
			return error_ignore(err, ERR_DAMAGED, ERR_NOT_FOUND, ERR_DENIED);
	}
	damage_forget(dataset, &ids);
	return NULL;
}

struct repair *repair_new(struct audit *audit, bool dry_run)
{
	struct repair *repair = NEW(struct repair);
	repair->mending = (struct mending){ audit->dataset, NULL,      &repair->shelves.spares,
					    dry_run,	    may_write, note_written,
					    json_object() };
	repair->audit = audit;
	pthread_mutex_init(&repair->lock, NULL);
	repair->told = json_object();
	shelves_start(&repair->shelves, audit->dataset);
	audit->mender = (struct mender){ check_and_mend, revive, repair };
	return repair;
}

struct error *repair_add_source(struct repair *repair, struct store *source)
{
	return shelves_add(&repair->shelves, source);
}

void repair_free(struct repair *repair)
{
	repair->audit->mender = (struct mender){ 0 };
	turn_release(&repair->turn);
	shelves_release(&repair->shelves);
	known_objects_release(&repair->own_known);
	strlist_release(&repair->written);
	json_decref(repair->mending.settled);
	json_decref(repair->told);
	pthread_mutex_destroy(&repair->lock);
	free(repair);
}

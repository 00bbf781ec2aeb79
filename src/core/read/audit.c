#include "core/read/audit.h"

#include "base/report.h"
#include "core/dataset/keyring.h"
#include "core/dataset/recognize.h"
#include "core/pool/damage.h"
#include "core/read/archive.h"
#include "core/version/gap.h"
#include "core/version/renamed.h"
#include "core/version/search.h"

static struct error *check_version(struct audit *audit, struct version *version)
{
	SCOPED(verdict_release) struct verdict verdict = { 0 };
	if (audit->enrol && !version->manifest) {
		TRY(audit->enrol(audit->dataset, version));
		/* Enrolling has read every byte, so the version counts as checked. */
		audit->versions++;
		audit->enrolled++;
		totals_add(&audit->checked, record_totals(version->manifest));
		return NULL;
	}
	struct error *err =
		audit->mender.check
			? audit->mender.check(audit->mender.arg, version, &verdict)
			: verify_version(audit->dataset, version, &audit->claims->damaged,
					 audit->known, &verdict);
	for (size_t i = 0; i < verdict.count && !error_is(err, ERR_NOT_FOUND); i++)
		audit->report(audit->arg, version->name, finding_name(verdict.items[i].kind),
			      verdict.items[i].key);
	TRY(err);
	audit->versions++;
	audit->damaged += verdict.count > 0;
	audit->foreign += !version->manifest;
	if (version->manifest)
		totals_add(&audit->checked, verdict.checked);
	return NULL;
}

/* A user may be allowed to read a version by its name, but not to list the claims. */
static struct error *list_records(struct audit *audit, struct claims *claims)
{
	audit->claims = claims;
	return error_ignore(claims_list(audit->dataset, claims), ERR_DENIED);
}

struct error *audit_version(struct audit *audit, struct version *version)
{
	SCOPED(claims_release) struct claims claims = { 0 };
	TRY(list_records(audit, &claims));
	return check_version(audit, version);
}

static struct error *open_name(struct dataset *dataset, const char *name, bool archived,
			       struct version *out)
{
	struct look look = { RECORD_WHOLE, .thorough = true };
	return archived ? archive_look(dataset, name, out) : version_look(dataset, name, look, out);
}

static struct error *open_or_revive(struct audit *audit, const char *name, bool archived,
				    struct version *out)
{
	SCOPED(error_drop) struct error *err = open_name(audit->dataset, name, archived, out);
	bool done = false;
	if (audit->mender.revive && (archived ? error_is(err, ERR_DAMAGED) : out->lost_payload))
		TRY(audit->mender.revive(audit->mender.arg, name, archived, &done));
	return done ? open_name(audit->dataset, name, archived, out) : TAKE(err);
}

static struct error *audit_name(struct audit *audit, const char *name, bool archived,
				struct strlist *parents)
{
	SCOPED(version_release) struct version version = { 0 };
	struct error *err = open_or_revive(audit, name, archived, &version);
	if (error_is(err, ERR_DAMAGED) && dataset_is_encrypted(audit->dataset)) {
		/* If it is the key that is damaged, the versions are not to blame. */
		struct error *locked = error_ignore(keyring_unlock(audit->dataset), ERR_DENIED);
		if (locked)
			return error_first(locked, err);
	}
	audit->unlisted += !archived && error_is(err, ERR_DAMAGED);
	const char *parent = err ? NULL : record_text(version.manifest, "parent");
	if (parent)
		strlist_add(parents, parent);
	if (!err && version.state == VERSION_VISIBLE)
		err = check_version(audit, &version);
	if (error_is(err, ERR_DAMAGED))
		report_warning("%s", err->message);
	if (error_catch(&err, ERR_DAMAGED) || version.lost_payload) {
		audit->report(audit->arg, name, version.lost_payload ? "missing" : "unreadable",
			      name);
		audit->versions++;
		audit->damaged++;
	}
	return error_ignore(err, ERR_NOT_FOUND);
}

struct error *audit_names(struct dataset *dataset, struct strlist *out)
{
	SCOPED(strlist_release) struct strlist entries = { 0 };
	TRY(store_list_names(dataset->store, "", &entries));
	TRY(store_list_names(dataset->store, MANIFESTS_DIR, &entries));
	for (size_t i = 0; i < entries.count; i++) {
		SCOPED(str_drop) char *name = name_leading(entries.items[i]);
		if (name)
			strlist_take(out, TAKE(name));
	}
	strlist_sort(out);
	return NULL;
}

/* A plain file's record of damage covers its path in every version, so all must be sound. */
static void acquit_files(const struct audit *audit)
{
	SCOPED(strlist_release) struct strlist ids = { 0 };
	const struct strlist *recorded = &audit->claims->damaged;
	for (size_t i = 0; !audit->damaged && i < recorded->count; i++)
		if (!damage_is_of_object(recorded->items[i]))
			strlist_add(&ids, recorded->items[i]);
	damage_forget(audit->dataset, &ids);
}

/*
 * A deleted archive, or a version that has lost both its folder and its manifest, shows only as the
 * parent of another version. That is no proof of damage: dsver 1.0 pruned without a record, and an
 * older version may have been copied back since a prune.
 */
static struct error *warn_of_lost(struct dataset *dataset, struct strlist *parents,
				  const struct strlist *names, const struct strlist *archives)
{
	SCOPED(strlist_release) struct strlist absent = { 0 }, lost = { 0 };
	strlist_sort(parents);
	for (size_t i = 0; i < parents->count; i++)
		if (strlist_find(names, parents->items[i]) < 0 &&
		    strlist_find(archives, parents->items[i]) < 0)
			strlist_add(&absent, parents->items[i]);
	TRY(gaps_find_lost(dataset, &absent, &lost));
	for (size_t i = 0; i < lost.count; i++)
		report_warning(
			"version %s of %s is gone, with no archive and no record of a prune; "
			"copy it back from a mirror, or give it up with 'dsver prune "
			"--version V --force'",
			lost.items[i], dataset->url);
	return NULL;
}

struct error *audit_all(struct audit *audit)
{
	SCOPED(strlist_release) struct strlist names = { 0 }, archives = { 0 }, parents = { 0 };
	TRY(dataset_check_exists(audit->dataset));
	TRY(renamed_check(audit->dataset));
	SCOPED(claims_release) struct claims claims = { 0 };
	TRY(list_records(audit, &claims));
	TRY(audit_names(audit->dataset, &names));
	TRY(history_archives(audit->dataset, &archives));
	SCOPED(known_objects_release) struct known_objects known = { 0 };
	struct error *err = NULL;
	audit->known = &known;
	for (size_t i = names.count; !err && i--;)
		err = audit_name(audit, names.items[i], false, &parents);
	audit->known = NULL;
	TRY(err);
	for (size_t i = archives.count; i--;)
		TRY(audit_name(audit, archives.items[i], true, &parents));
	TRY(warn_of_lost(audit->dataset, &parents, &names, &archives));
	if (audit->mended)
		TRY(list_records(audit, &claims));
	acquit_files(audit);
	/* Versions may be missing because a prune took them, or because the disk has gone. */
	return audit->versions < names.count + archives.count ? dataset_check_exists(audit->dataset)
							      : NULL;
}

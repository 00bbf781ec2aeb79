#include "core/version/version.h"

#include "core/dataset/hint.h"
#include "core/dataset/keyring.h"
#include "core/version/foreign.h"
#include "core/version/manifest.h"
#include "core/version/outcome.h"

void version_release(struct version *version)
{
	free(version->name);
	free(version->unfinished);
	json_decref(version->manifest);
	filelist_release(&version->files);
	pages_release(&version->pages);
	store_drop(&version->archive);
	*version = (struct version){ 0 };
}

void version_move(struct version *from, struct version *to)
{
	version_release(to);
	*to = *from;
	*from = (struct version){ 0 };
}

/* Where directories are real, a folder that a listing shows may be empty. */
static struct error *payload_exists(struct dataset *dataset, const char *name, struct look look,
				    bool *out)
{
	*out = true;
	if (look.in_listing && !store_traits(dataset->store)->directories)
		return NULL;
	SCOPED(str_drop) char *key = dataset_payload_key(dataset, name);
	struct store_info info;
	struct error *err = store_find(dataset->store, key, &info);
	*out = !error_catch(&err, ERR_NOT_FOUND);
	return err;
}

/* Anyone who can write to the store can put a clear version there. It must not pass for ours. */
static struct error *check_not_planted(struct dataset *dataset, const struct version *version)
{
	if (version->state != VERSION_VISIBLE || manifest_is_encrypted(version))
		return NULL;
	TRY(keyring_look(dataset));
	if (!dataset_is_encrypted(dataset))
		return NULL;
	SCOPED(str_drop) char *url = hint_operand(dataset->url);
	return error_hint(error_new(ERR_DAMAGED, "%s is encrypted, and its version %s is not",
				    dataset->url, version->name),
			  "'dsver prune %s --version %s --force' removes that version", url,
			  version->name);
}

/*
 * A writer claims, builds the payload, creates the outcome and deletes its claim. We look in the
 * order payload, claims, outcome, so that a payload of its making is never seen with neither, and
 * taken for foreign. Most names have an outcome, which makes the claims irrelevant, so that is
 * tried first.
 */
struct error *version_look(struct dataset *dataset, const char *name, struct look look,
			   struct version *out)
{
	char *own_name = str_copy(name);
	version_release(out);
	name = out->name = own_name;
	bool exists;
	TRY(payload_exists(dataset, name, look, &exists));
	if (!exists && !look.in_listing && !look.thorough)
		return NULL;

	SCOPED(record_release) struct record outcome = { 0 };
	SCOPED(claims_release) struct claims listed = { 0 };
	struct error *err = outcome_read(dataset, name, look.depth, &outcome);
	out->cold = look.takes_cold && error_catch_cold(&err);
	out->state = out->cold && exists ? VERSION_VISIBLE : VERSION_GONE;
	if (err || out->cold)
		return err;
	if (!look.claims && (!outcome.header || !exists)) {
		TRY(claims_list(dataset, &listed));
		TRY(outcome_read(dataset, name, look.depth, &outcome));
	}
	bool claimed = claims_have(look.claims ? look.claims : &listed, name, CLAIM_WRITERS);
	bool has_manifest = record_is(outcome.header, "manifest");
	if (!exists && has_manifest && !claimed) {
		/* A writer may have placed the payload, decided and left since we looked. */
		TRY(payload_exists(dataset, name, look, &exists));
		/* A prune may have removed the version since we read its manifest. */
		if (!exists)
			TRY(outcome_read(dataset, name, RECORD_HEADER, &outcome));
		out->lost_payload = !exists && record_is(outcome.header, "manifest");
	}
	out->removed = outcome_leaves_gap(outcome.header);
	if (!exists || (outcome.header && !has_manifest))
		return NULL;
	if (has_manifest) {
		out->state = VERSION_VISIBLE;
		err = (look.depth == RECORD_HEADER ? manifest_take_header
						   : manifest_take)(dataset, out, &outcome);
		TRY(outcome_hint_damage(dataset, name, err));
		return check_not_planted(dataset, out);
	}
	if (!claimed) {
		TRY(foreign_look(dataset, out, look.cursory));
		/* The claims are at hand, so this tells even a reader who has no password. */
		if ((look.claims ? look.claims : &listed)->has_sign &&
		    !dataset_is_encrypted(dataset))
			TRY(error_ignore(keyring_unlock(dataset), ERR_DENIED));
		return check_not_planted(dataset, out);
	}
	/* The payload that we saw may be of a version that was pruned before this claim. */
	TRY(payload_exists(dataset, name, (struct look){ 0 }, &exists));
	out->state = exists ? VERSION_OPEN : VERSION_GONE;
	return NULL;
}

struct error *version_hint_repair(const char *dataset, struct error *err)
{
	if (!error_is(err, ERR_DAMAGED))
		return err;
	SCOPED(str_drop) char *url = hint_operand(dataset);
	return error_hint(err,
			  "'dsver verify %s --all --repair' mends it from other versions; add "
			  "'--from SOURCE' for a mirror, a folder or a file with the same bytes",
			  url);
}

struct error *version_check_not_lost(const struct dataset *dataset, const struct version *version)
{
	if (!version->lost_payload)
		return NULL;
	SCOPED(str_drop) char *url = hint_operand(dataset->url);
	return error_hint(
		error_new(ERR_DAMAGED, "version %s of %s has lost its data: it holds no %s",
			  version->name, dataset->url, dataset->name),
		"'dsver verify %s --all --repair --from SOURCE' puts it back; if that fails, "
		"'dsver prune %s --version %s --force' gives the version up",
		url, url, version->name);
}

static struct error *removed_meanwhile(struct dataset *dataset, const struct version *version)
{
	return error_new(ERR_NOT_FOUND, "version %s of %s was removed while it was being read",
			 version->name, dataset->url);
}

struct error *version_list_wanted(struct dataset *dataset, struct version *version)
{
	if (version->listed)
		return NULL;
	if (version->locked)
		return keyring_unlock(dataset);
	if (!version->manifest)
		return version_confirm(dataset, version, foreign_list_files(dataset, version));
	return version_confirm(dataset, version, manifest_read_pages(dataset, version));
}

struct error *version_list_files(struct dataset *dataset, struct version *version)
{
	if (version->manifest && !version->listed && !version->pages.count && !version->archive) {
		SCOPED(record_release) struct record outcome = { 0 };
		TRY(outcome_read(dataset, version->name, RECORD_WHOLE, &outcome));
		if (!record_is(outcome.header, "manifest"))
			return removed_meanwhile(dataset, version);
		TRY(manifest_take(dataset, version, &outcome));
	}
	pages_want_prefix(&version->pages, "");
	return version_list_wanted(dataset, version);
}

struct error *version_confirm(struct dataset *dataset, const struct version *version,
			      struct error *err)
{
	bool missed_files = error_is(err, ERR_DAMAGED) || error_is(err, ERR_NOT_FOUND);
	/* A manifest shows what is missing, and a lone file is there whole or not at all. */
	bool may_be_partial = version->tree && !version->manifest;
	if (version->manifest)
		err = version_hint_repair(dataset->url, err);
	if (version->archive || !(err ? missed_files : may_be_partial))
		return err;
	SCOPED(version_release) struct version now = { 0 };
	struct error *unreadable =
		version_look(dataset, version->name, (struct look){ .thorough = true }, &now);
	if (unreadable || now.state == VERSION_VISIBLE || now.lost_payload)
		return error_first(err, unreadable);
	error_free(err);
	return removed_meanwhile(dataset, version);
}

struct error *version_find_written(struct dataset *dataset, const struct version *version,
				   int64_t *out)
{
	SCOPED(str_drop) char *key = dataset_outcome_key(version->name);
	struct store_info manifest = { .modified = INT64_MAX };
	struct error *err = store_stat(dataset->store, key, &manifest);
	*out = manifest.modified;
	return error_ignore(err, ERR_NOT_FOUND, ERR_DENIED);
}

struct error *version_find_checked(struct dataset *dataset, const struct version *version,
				   int64_t *out)
{
	*out = (int64_t)record_number(version->manifest, "checked");
	return *out ? NULL : version_find_written(dataset, version, out);
}

bool version_totals(const struct version *version, struct totals *out)
{
	*out = version->manifest ? record_totals(version->manifest)
				 : filelist_totals(&version->files);
	return (version->manifest && !version->locked) || version->listed;
}

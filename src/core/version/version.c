#include "core/version/version.h"

#include "core/version/foreign.h"

void version_release(struct version *version)
{
	free(version->name);
	free(version->unfinished);
	json_decref(version->manifest);
	filelist_release(&version->files);
	store_drop(&version->archive);
	*version = (struct version){ 0 };
}

void version_move(struct version *from, struct version *to)
{
	version_release(to);
	*to = *from;
	*from = (struct version){ 0 };
}

/*
 * A torn outcome is a writer's, and not yet there, or a prune's. That one counts already: it may be
 * replacing the tombstone of another prune, which is deleting the payload.
 */
static struct error *judge_torn(struct dataset *dataset, const char *name, enum record_depth depth,
				struct record *out)
{
	SCOPED(str_drop) char *key = dataset_outcome_key(name);
	SCOPED(claims_release) struct claims before = { 0 }, after = { 0 };
	bool torn;
	TRY(claims_list(dataset, &before));
	TRY(record_read_torn(dataset->store, key, depth, out, &torn));
	if (!torn || claims_have(&before, name, CLAIM_WRITERS))
		return NULL;
	TRY(claims_list(dataset, &after));
	if (claims_have(&after, name, CLAIM_WRITERS))
		return NULL;
	if (!claims_have(&before, name, CLAIM_REMOVE) && !claims_have(&after, name, CLAIM_REMOVE))
		return error_new(ERR_DAMAGED, "%s/%s is cut short", dataset->url, key);
	out->header = record_header("tombstone", NULL);
	json_object_set_new(out->header, "gap", json_true());
	return NULL;
}

struct error *outcome_read(struct dataset *dataset, const char *name, enum record_depth depth,
			   struct record *out)
{
	SCOPED(str_drop) char *key = dataset_outcome_key(name);
	bool torn;
	record_release(out);
	TRY(record_read_torn(dataset->store, key, depth, out, &torn));
	if (torn)
		TRY(judge_torn(dataset, name, depth, out));
	if (out->header && !record_is(out->header, "manifest") &&
	    !record_is(out->header, "tombstone"))
		return error_new(ERR_DAMAGED, "%s/%s is neither a manifest nor a tombstone",
				 dataset->url, key);
	return NULL;
}

struct error *tombstone_write(struct dataset *dataset, const char *name, bool leaves_gap)
{
	SCOPED(str_drop) char *key = dataset_outcome_key(name);
	json_auto_t *tombstone = record_header("tombstone", NULL);
	if (leaves_gap)
		json_object_set_new(tombstone, "gap", json_true());
	return record_write(dataset->store, key, tombstone, NULL, WRITE_REPLACE);
}

bool tombstone_leaves_gap(const json_t *outcome)
{
	return record_is(outcome, "tombstone") && json_is_true(json_object_get(outcome, "gap"));
}

json_t *manifest_header(struct dataset *dataset, const char *token, bool tree,
			const struct filelist *files)
{
	struct totals totals = filelist_totals(files);
	json_t *header = record_header("manifest", token);
	record_set(header, "kind", tree ? "tree" : "file");
	json_object_set_new(header, "files", json_integer((json_int_t)totals.files));
	json_object_set_new(header, "bytes", json_integer((json_int_t)totals.bytes));
	if (totals.unhashed) {
		SCOPED(str_drop) char *home = store_canonical_url(dataset->store);
		json_object_set_new(header, "unhashed", json_integer((json_int_t)totals.unhashed));
		record_set(header, "stamped_in", home);
	}
	return header;
}

struct error *version_take_manifest(struct version *version, struct record *record)
{
	const char *kind = record_text(record->header, "kind");
	struct filelist *files = &record->files;
	version->tree = str_equal(kind, "tree");
	version->listed = (json_int_t)files->count ==
			  json_integer_value(json_object_get(record->header, "entries"));
	bool nameless = files->count && !*files->items[0].path;
	bool one_file =
		str_equal(kind, "file") && (!version->listed || (nameless && files->count == 1));
	if (version->tree ? nameless : !one_file)
		return error_new(ERR_DAMAGED,
				 "the manifest of %s describes neither a file nor a tree",
				 version->name);
	for (size_t i = 0; i < files->count; i++)
		files->items[i].staged = NULL;
	json_decref(version->manifest);
	filelist_release(&version->files);
	version->manifest = record->header;
	version->files = *files;
	*record = (struct record){ 0 };
	return NULL;
}

/* A dataset that was copied elsewhere has new stamps, and its unhashed files only their sizes. */
static struct error *take_outcome(struct dataset *dataset, struct version *version,
				  struct record *outcome)
{
	TRY(version_take_manifest(version, outcome));
	const char *home = record_text(version->manifest, "stamped_in");
	SCOPED(str_drop) char *here = home ? store_canonical_url(dataset->store) : NULL;
	for (size_t i = 0; !str_equal(home, here) && i < version->files.count; i++)
		version->files.items[i].stamp = NULL;
	return NULL;
}

/* Where directories are real, a listed one may be empty. */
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

/*
 * The order is payload, claims, outcome, and with no outcome the payload again. An outcome decides
 * whatever the claims say, so one is tried for first, which saves most lookups a round trip.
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
	TRY(outcome_read(dataset, name, look.depth, &outcome));
	if (!look.claims && (!outcome.header || !exists)) {
		TRY(claims_list(dataset, &listed));
		TRY(outcome_read(dataset, name, look.depth, &outcome));
	}
	bool claimed = claims_have(look.claims ? look.claims : &listed, name, CLAIM_WRITERS);
	bool has_manifest = record_is(outcome.header, "manifest");
	if (!exists && has_manifest && !claimed) {
		/* A writer may have placed it, decided and left since we looked. */
		TRY(payload_exists(dataset, name, look, &exists));
		/* And a prune may have removed it again. */
		if (!exists)
			TRY(outcome_read(dataset, name, RECORD_HEADER, &outcome));
		out->lost_payload = !exists && record_is(outcome.header, "manifest");
	}
	out->removed = tombstone_leaves_gap(outcome.header);
	if (!exists || (outcome.header && !has_manifest))
		return NULL;
	if (has_manifest) {
		out->state = VERSION_VISIBLE;
		return take_outcome(dataset, out, &outcome);
	}
	if (!claimed)
		return foreign_look(dataset, out, look.cursory);
	/* The payload that we saw may have been a version's that was pruned before this claim. */
	TRY(payload_exists(dataset, name, (struct look){ 0 }, &exists));
	out->state = exists ? VERSION_OPEN : VERSION_GONE;
	return NULL;
}

struct error *version_check_not_lost(const struct dataset *dataset, const struct version *version)
{
	if (!version->lost_payload)
		return NULL;
	return error_hint(error_new(ERR_DAMAGED,
				    "version %s of %s has lost its data: it holds no %s",
				    version->name, dataset->url, dataset->name),
			  "if the dataset had another name, give it that again; otherwise "
			  "'dsver prune --version %s --force' gives the version up",
			  version->name);
}

static struct error *removed_meanwhile(struct dataset *dataset, const struct version *version)
{
	return error_new(ERR_NOT_FOUND, "version %s of %s was removed while it was being read",
			 version->name, dataset->url);
}

struct error *version_list_files(struct dataset *dataset, struct version *version)
{
	if (version->listed)
		return NULL;
	if (!version->manifest)
		return version_confirm(dataset, version, foreign_list_files(dataset, version));
	SCOPED(record_release) struct record outcome = { 0 };
	TRY(outcome_read(dataset, version->name, RECORD_WHOLE, &outcome));
	if (!record_is(outcome.header, "manifest"))
		return removed_meanwhile(dataset, version);
	return take_outcome(dataset, version, &outcome);
}

struct error *version_confirm(struct dataset *dataset, const struct version *version,
			      struct error *err)
{
	bool missed_files = error_is(err, ERR_DAMAGED) || error_is(err, ERR_NOT_FOUND);
	/* A manifest shows what is missing, and a lone file is there whole or not at all. */
	bool may_be_partial = version->tree && !version->manifest;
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

bool version_totals(const struct version *version, struct totals *out)
{
	const json_t *header = version->manifest;
	*out = !header ? filelist_totals(&version->files)
		       : (struct totals){
				 (uint64_t)json_integer_value(json_object_get(header, "files")),
				 (uint64_t)json_integer_value(json_object_get(header, "bytes")),
				 (uint64_t)json_integer_value(json_object_get(header, "unhashed")),
			 };
	return header || version->listed;
}

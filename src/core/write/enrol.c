#include "core/write/enrol.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "core/content/content.h"
#include "core/dataset/discover.h"
#include "core/dataset/trial.h"
#include "core/read/resolve.h"
#include "core/version/manifest.h"

/* Lists an engine's scratch files too, or they would count as damage from then on. */
static struct error *list_payload(struct dataset *dataset, const char *name, struct filelist *out)
{
	SCOPED(str_drop) char *key = dataset_payload_key(dataset, name);
	struct store_info top;
	TRY(store_find(dataset->store, key, &top));
	TRY(scan_files(out, dataset->store, key, &top, ""));
	return filelist_normalize(out, NULL);
}

/* Nothing says when the other program is done, so refuse a payload that is still changing. */
static struct error *read_payload(struct dataset *dataset, const struct version *version,
				  struct filelist *files)
{
	SCOPED(str_drop) char *key = dataset_payload_key(dataset, version->name);
	SCOPED(filelist_release) struct filelist again = { 0 };
	TRY(list_payload(dataset, version->name, files));
	SCOPED(content_drop)
	struct content *content =
		content_of_place((struct place){ dataset->store, key }, files, version->tree);
	content->stored = false;
	TRY(content_hash_all(content));
	TRY(list_payload(dataset, version->name, &again));
	bool is_still = filelist_equal(files, &again, false);
	for (size_t i = 0; is_still && i < files->count; i++) {
		SCOPED(str_drop) char *file_key = path_join(key, files->items[i].path);
		is_still = str_equal(files->items[i].stamp, again.items[i].stamp) &&
			   !store_is_being_written(dataset->store, file_key);
	}
	return is_still ? NULL : error_new(ERR_CONFLICT, "it is still being written");
}

static struct error *create_manifest(struct dataset *dataset, const struct version *version,
				     const char *token)
{
	SCOPED(claims_release) struct claims claims = { 0 };
	SCOPED(record_release) struct record manifest = { 0 };
	SCOPED(str_drop)
	char *key = dataset_outcome_key(version->name),
	     *payload = dataset_payload_key(dataset, version->name);
	json_auto_t *standing = NULL;
	TRY(claims_list(dataset, &claims));
	if (claims_have(&claims, version->name, CLAIM_WRITERS | CLAIM_REMOVE))
		return error_new(ERR_CONFLICT, "another command is at work on it");
	TRY(read_payload(dataset, version, &manifest.files));
	manifest_complete(&manifest, dataset, token, version->tree, LAYOUT_PLAIN);
	json_object_set_new(manifest.header, "origin", json_pack("{ss}", "how", "record"));
	TRY(record_create(dataset, key, &manifest, &standing));
	/* A forced prune ignores our claim, and a manifest with no payload would be damage. */
	INTERRUPT_HOLD_OFF();
	struct error *err = store_find(dataset->store, payload, &(struct store_info){ 0 });
	return error_is(err, ERR_NOT_FOUND) && standing == manifest.header
		       ? error_first(err, store_remove(dataset->store, key))
		       : err;
}

/*
 * A tagger's claim keeps prunes away. A writer's claim would hide the version, and would have the
 * version deleted if we died.
 */
static struct error *enrol_foreign(struct dataset *dataset, struct version *version)
{
	if (store_traits(dataset->store)->torn_records)
		return error_hint(error_new(ERR_UNSUPPORTED,
					    "this store could leave its manifest half-written"),
				  "'dsver restore' makes a new version of it, with checksums");
	TRY(discover_check_outside(dataset->store));
	TRY(trial_require_create(dataset, "--record"));
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *claim = claim_key(version->name, token, CLAIM_TAG);
	struct error *err = store_touch(dataset->store, claim);
	if (!err)
		err = create_manifest(dataset, version, token);
	INTERRUPT_HOLD_OFF();
	return error_first(err, store_remove(dataset->store, claim));
}

struct error *enrol(struct dataset *dataset, struct version *version)
{
	if (version->manifest)
		return NULL;
	SCOPED(str_drop) char *name = str_copy(version->name);
	struct error *err = name_time(name) == TIME_NONE
				    ? error_new(ERR_FAILED, "its name is not a time")
				    : enrol_foreign(dataset, version);
	TRY(error_wrap(err, "cannot record version %s of %s", name, dataset->url));
	return resolve(dataset, &(struct selector){ name }, RECORD_WHOLE, version);
}

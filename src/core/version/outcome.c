#include "core/version/outcome.h"

#include "core/dataset/claim.h"
#include "core/dataset/hint.h"
#include "core/dataset/keyring.h"

/* In bytes, with a token. The record of a suspended save is longer, and so is any manifest. */
#define LONGEST_TOMBSTONE 71

static json_t *tombstone_new(bool leaves_gap)
{
	json_t *tombstone = record_header("tombstone", NULL);
	record_set_flag(tombstone, "gap", leaves_gap);
	return tombstone;
}

bool outcome_is_tombstone(const json_t *outcome)
{
	return record_is(outcome, "tombstone");
}

bool outcome_leaves_gap(const json_t *outcome)
{
	return outcome_is_tombstone(outcome) && record_flag(outcome, "gap");
}

bool outcome_is_suspended(const json_t *outcome)
{
	return record_is(outcome, "suspended") &&
	       json_is_string(json_array_get(json_object_get(outcome, "tokens"), 0));
}

bool outcome_is_final(const json_t *outcome)
{
	return outcome_ends_writer(outcome) && record_flag(outcome, "final");
}

bool outcome_ends_writer(const json_t *outcome)
{
	return outcome_is_tombstone(outcome) || outcome_is_suspended(outcome);
}

void outcome_kept_tokens(const json_t *outcome, struct strlist *out)
{
	const json_t *tokens = json_object_get(outcome, "tokens");
	for (size_t i = 0; outcome_is_suspended(outcome) && i < json_array_size(tokens); i++)
		if (json_is_string(json_array_get(tokens, i)))
			strlist_add(out, json_string_value(json_array_get(tokens, i)));
}

struct error *outcome_fence(struct dataset *dataset, const char *name, json_t **out)
{
	SCOPED(str_drop) char *key = dataset_outcome_key(name);
	json_auto_t *tombstone = tombstone_new(false);
	return record_create(dataset, key, &(struct record){ tombstone }, out);
}

struct error *outcome_fence_own(struct dataset *dataset, const char *name, bool *is_own)
{
	SCOPED(str_drop) char *key = dataset_outcome_key(name);
	json_auto_t *tombstone = tombstone_new(false), *standing = NULL;
	char token[TOKEN_SIZE];
	random_token(token);
	record_set(tombstone, "token", token);
	struct error *err = record_create(dataset, key, &(struct record){ tombstone }, &standing);
	*is_own = !err && standing == tombstone;
	return err;
}

/* The record has no field "token", or the writer would take it for its own manifest. */
struct error *outcome_suspend(struct dataset *dataset, const char *name,
			      const struct strlist *tokens, bool is_final, json_t **out)
{
	SCOPED(str_drop) char *key = dataset_outcome_key(name);
	json_auto_t *header = record_header("suspended", NULL), *array = json_array();
	for (size_t i = 0; i < tokens->count; i++)
		json_array_append_new(array, json_string(tokens->items[i]));
	record_set_number(header, "format", FORMAT_3);
	json_object_set(header, "tokens", array);
	record_set_flag(header, "final", is_final);
	return record_create(dataset, key, &(struct record){ header }, out);
}

static struct error *replace(struct dataset *dataset, const char *name, json_t *header)
{
	SCOPED(str_drop) char *key = dataset_outcome_key(name);
	return record_write(dataset->store, key, &(struct record){ header }, WRITE_REPLACE);
}

struct error *outcome_revoke(struct dataset *dataset, const char *name, bool leaves_gap)
{
	json_auto_t *tombstone = tombstone_new(leaves_gap);
	return replace(dataset, name, tombstone);
}

struct error *outcome_retire(struct dataset *dataset, const char *name, bool is_final)
{
	json_auto_t *tombstone = tombstone_new(false);
	record_set_flag(tombstone, "final", is_final);
	return replace(dataset, name, tombstone);
}

/*
 * On some stores a record can be seen half-written, and then the claims say who is writing it. A
 * writer's manifest is no outcome yet. A prune's tombstone counts already, because it may replace
 * the tombstone of another prune that has begun to delete the payload.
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
	out->header = tombstone_new(true);
	return NULL;
}

/* An outcome in cold storage still shows its size, which tells a tombstone from the others. */
static struct error *judge_cold(struct dataset *dataset, const char *key, struct error *err,
				struct record *out)
{
	struct store_info info = { .size = SIZE_UNKNOWN };
	error_free(store_stat(dataset->store, key, &info));
	if (!info.size || info.size > LONGEST_TOMBSTONE)
		return err;
	out->header = tombstone_new(true);
	return error_ignore(err, ERR_DENIED);
}

struct error *outcome_hint_damage(const struct dataset *dataset, const char *name,
				  struct error *err)
{
	if (!error_is(err, ERR_DAMAGED))
		return err;
	SCOPED(str_drop) char *url = hint_operand(dataset->url);
	/* With another dataset's key record, a sound manifest looks damaged too. */
	return error_hint(
		err,
		"no repair mends a manifest, so put it back%s from a backup; failing that, "
		"'dsver prune %s --version %s --force' removes the version and its tags, "
		"and you can copy it back from a mirror",
		dataset_is_encrypted(dataset) ? ", with " KEYS_DIR "," : "", url, name);
}

static struct error *read_outcome(struct dataset *dataset, const char *name,
				  enum record_depth depth, struct record *out)
{
	SCOPED(str_drop) char *key = dataset_outcome_key(name);
	bool torn;
	record_release(out);
	struct error *err = record_read_torn(dataset->store, key, depth, out, &torn);
	TRY(err && err->is_cold ? judge_cold(dataset, key, err, out) : err);
	if (torn)
		TRY(judge_torn(dataset, name, depth, out));
	if (out->header && !record_is(out->header, "manifest") && !outcome_ends_writer(out->header))
		return error_new(ERR_DAMAGED, "%s/%s is neither a manifest nor a tombstone",
				 dataset->url, key);
	return NULL;
}

struct error *outcome_read(struct dataset *dataset, const char *name, enum record_depth depth,
			   struct record *out)
{
	return outcome_hint_damage(dataset, name, read_outcome(dataset, name, depth, out));
}

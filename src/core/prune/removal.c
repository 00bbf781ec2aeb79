#include "core/prune/removal.h"

#include "base/interrupt.h"
#include "base/pool.h"
#include "core/version/gap.h"
#include "core/version/outcome.h"
#include "core/version/tag.h"
#include "core/write/settle.h"

struct removal {
	struct dataset *dataset;
	const struct strlist *names;
	bool untag;
	unsigned unanswered;	   /* store_unanswered() at the start */
	struct strlist own_claims; /* one for each name */
	struct claims claims;
	struct tags tags;
	enum {
		SPARED,
		DOOMED,
		SENT,
		REVOKED
	} * states;
};

static void removal_release(struct removal *removal)
{
	strlist_release(&removal->own_claims);
	claims_release(&removal->claims);
	tags_release(&removal->tags);
	free(removal->states);
}

static struct error *write_claim(size_t index, void *arg)
{
	const struct removal *removal = arg;
	TRY(interrupt_check());
	return store_touch(removal->dataset->store, removal->own_claims.items[index]);
}

/* We claim before we read the tags, so that we see a tagger or the tagger sees us. */
static struct error *claim_and_choose(struct removal *removal)
{
	struct store *store = removal->dataset->store;
	const struct strlist *claims = &removal->own_claims;
	TRY(pool_for(claims->count, store_traits(store)->width, write_claim, removal));
	TRY(store_flush(store, claims->items, claims->count));
	TRY(claims_list(removal->dataset, &removal->claims));
	TRY(tags_read_strictly(removal->dataset, &removal->tags));
	for (size_t i = 0; i < claims->count; i++) {
		const char *name = removal->names->items[i];
		bool tagged = claims_have(&removal->claims, name, CLAIM_TAG) ||
			      tags_on(&removal->tags, name, NULL);
		if (claims_have(&removal->claims, name, CLAIM_WRITERS) ||
		    (tagged && !removal->untag))
			continue;
		if (tagged)
			TRY(tags_delete_on(removal->dataset, name));
		removal->states[i] = DOOMED;
	}
	return NULL;
}

/* After a plain refusal, as by a full disk, the version is as it was and nothing can land late. */
static bool is_untouched(const struct removal *removal, const char *name)
{
	struct store *store = removal->dataset->store;
	SCOPED(str_drop) char *key = dataset_outcome_key(name);
	SCOPED(record_release) struct record outcome = { 0 };
	bool torn = false;
	if (store_unanswered(store) != removal->unanswered)
		return false;
	SCOPED(error_drop)
	struct error *err = record_read_torn(store, key, RECORD_HEADER, &outcome, &torn);
	return !err && !torn && !outcome_is_tombstone(outcome.header);
}

/* The commit point. It comes before any deletion, so no reader takes a part for the whole. */
static struct error *revoke_version(size_t index, void *arg)
{
	const struct removal *removal = arg;
	const char *name = removal->names->items[index];
	if (removal->states[index] != DOOMED)
		return NULL;
	TRY(interrupt_check());
	struct error *err = outcome_revoke(removal->dataset, name, true);
	removal->states[index] = !err ? REVOKED : is_untouched(removal, name) ? DOOMED : SENT;
	return err;
}

/*
 * Deletes the claims on the versions that we have not touched. Where a tombstone was sent, the
 * claim stays: it keeps taggers away, and tells the next prune to finish the removal.
 */
static struct error *withdraw_unused(const struct removal *removal)
{
	SCOPED(strlist_release) struct strlist keys = { 0 };
	INTERRUPT_HOLD_OFF();
	for (size_t i = 0; i < removal->own_claims.count; i++)
		if (removal->states[i] < SENT)
			strlist_add(&keys, removal->own_claims.items[i]);
	return store_remove_files(removal->dataset->store, &keys);
}

/* Gaps are recorded before clearing, but a full disk may have room for them only afterwards. */
static struct error *record_and_clear(const struct removal *removal, const struct strlist *names)
{
	struct dataset *dataset = removal->dataset;
	struct error *err = gaps_record(dataset, names, false);
	bool postponed = error_catch(&err, ERR_FAILED);
	TRY(err);
	TRY(settle_clear(dataset, names, &removal->claims));
	return postponed ? gaps_record(dataset, names, false) : NULL;
}

struct error *removal_run(struct dataset *dataset, const struct strlist *names, bool untag,
			  struct strlist *removed)
{
	if (!names->count)
		return NULL;
	SCOPED(removal_release)
	struct removal removal = { dataset, names, untag, store_unanswered(dataset->store) };
	removal.states = memory_zeroed(names->count, sizeof(*removal.states));
	char token[TOKEN_SIZE];
	random_token(token);
	for (size_t i = 0; i < names->count; i++)
		strlist_take(&removal.own_claims, claim_key(names->items[i], token, CLAIM_REMOVE));

	struct error *err = claim_and_choose(&removal);
	if (!err)
		err = pool_for(names->count, store_traits(dataset->store)->width, revoke_version,
			       &removal);
	err = error_first(err, withdraw_unused(&removal));

	SCOPED(strlist_release) struct strlist revoked = { 0 };
	for (size_t i = 0; i < names->count; i++) {
		if (removal.states[i] == REVOKED) {
			strlist_add(&revoked, names->items[i]);
			strlist_add(removed, names->items[i]);
		}
	}
	if (err && err->kind != ERR_FAILED)
		return err;
	/* On a full disk, clearing the versions revoked so far makes room for the next try. */
	err = error_hint(err, "a removal needs a little room for its records; "
			      "free some, and prune again");
	return error_first(err, record_and_clear(&removal, &revoked));
}

#include "core/write/suspension.h"

#include "base/interrupt.h"
#include "core/layout/notes.h"
#include "core/version/outcome.h"
#include "core/write/settle.h"

void suspension_release(struct suspension *suspension)
{
	free(suspension->name);
	strlist_release(&suspension->tokens);
	*suspension = (struct suspension){ 0 };
}

struct error *suspension_read(struct dataset *dataset, const char *name, struct suspension *out)
{
	SCOPED(record_release) struct record outcome = { 0 };
	suspension_release(out);
	TRY(outcome_read(dataset, name, RECORD_HEADER, &outcome));
	if (!outcome_is_suspended(outcome.header))
		return NULL;
	out->name = str_copy(name);
	out->is_final = outcome_is_final(outcome.header);
	outcome_kept_tokens(outcome.header, &out->tokens);
	strlist_sort(&out->tokens);
	return NULL;
}

/* The claims of other commands that retire or remove the name stay, since they guard it too. */
static void keep_only_writers(struct claims *claims)
{
	size_t kept = 0;
	for (size_t i = 0; i < claims->count; i++) {
		if (claims->items[i].kind & CLAIM_WRITERS)
			claims->items[kept++] = claims->items[i];
		else
			free(claims->items[i].version);
	}
	claims->count = kept;
}

static struct error *retire_under_claim(struct dataset *dataset, const struct suspension *wanted,
					bool is_overdue)
{
	SCOPED(suspension_release) struct suspension now = { 0 };
	SCOPED(claims_release) struct claims claims = { 0 };
	struct resumable resumable;
	TRY(claims_list(dataset, &claims));
	TRY(suspension_read(dataset, wanted->name, &now));
	if (!now.name || !str_equal(now.tokens.items[0], wanted->tokens.items[0]))
		return NULL;
	/* This comes first, since a collector may take the notes once the tombstone stands. */
	if (!wanted->is_moved)
		TRY(notes_drop_uploads(dataset, &now.tokens));
	TRY(outcome_retire(dataset, now.name, now.is_final));
	keep_only_writers(&claims);
	if (is_overdue || now.is_final)
		return settle_clear(dataset, &(struct strlist){ &now.name, 1 }, &claims);
	/* The claim of progress would make each new writer read the tombstone. */
	if (!claims_find_resumable(&claims, now.name, &resumable))
		return NULL;
	SCOPED(str_drop) char *key = claim_key_of_progress(now.name, &resumable);
	return store_remove(dataset->store, key);
}

/* Without a claim, the name could be cleared and used again, and we would revoke that version. */
struct error *suspension_retire(struct dataset *dataset, const struct suspension *suspension,
				bool is_overdue)
{
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *claim = claim_key(suspension->name, token, CLAIM_REMOVE);
	INTERRUPT_HOLD_OFF();
	TRY(store_touch(dataset->store, claim));
	unsigned unanswered = store_unanswered(dataset->store);
	struct error *err = retire_under_claim(dataset, suspension, is_overdue);
	/* A write or a deletion that has had no answer may yet land, so then the claim stays. */
	if (store_unanswered(dataset->store) != unanswered)
		return err;
	return error_first(err, store_remove(dataset->store, claim));
}

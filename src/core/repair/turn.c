#include "core/repair/turn.h"

#include "base/interrupt.h"
#include "base/report.h"
#include "core/dataset/claim.h"

/* Of two repairs that do this at once, at least one sees the other. */
static struct error *claim_and_look(struct dataset *dataset, const char *claim, bool *is_alone)
{
	SCOPED(claims_release) struct claims claims = { 0 };
	struct store_info own;
	TRY(store_touch(dataset->store, claim));
	TRY(store_stat(dataset->store, claim, &own));
	TRY(claims_list(dataset, &claims));
	*is_alone = claims_drop_dead_repairs(dataset, &claims, own.modified) == 1;
	return store_stat(dataset->store, claim, &own);
}

static void withdraw(struct dataset *dataset, const char *claim)
{
	INTERRUPT_HOLD_OFF();
	error_free(store_remove(dataset->store, claim));
}

struct error *turn_take(struct turn *turn, struct dataset *dataset)
{
	if (!store_traits(dataset->store)->torn_records)
		return NULL;
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *claim = claim_key_of_repair(token);
	/* Two seconds more, since a store may round its times. */
	int64_t deadline = clock_elapsed() + dataset->lease + 2 * SECOND;
	for (bool has_waited = false;; has_waited = true) {
		int64_t began = clock_elapsed();
		bool is_alone = false;
		struct error *err = claim_and_look(dataset, claim, &is_alone);
		if (!err && is_alone) {
			*turn = (struct turn){ dataset, NULL,
					       heartbeat_start(dataset, claim, began) };
			turn->claim = TAKE(claim);
			return NULL;
		}
		withdraw(dataset, claim);
		/* Whoever may not write can still check. object_replace() refuses such a caller. */
		if (error_catch(&err, ERR_DENIED))
			return NULL;
		/* The claim is missing if we were so slow that somebody took us for dead. */
		TRY(error_ignore(err, ERR_NOT_FOUND));
		if (began > deadline)
			return error_hint(
				error_new(ERR_CONFLICT, "another repair of %s is at work",
					  dataset->url),
				"try again when it has ended; if none is, delete %s/" CLAIMS_DIR
				"/repair.*",
				dataset->url);
		if (!has_waited)
			report_warning("waiting for another repair of %s to end, or to fall silent",
				       dataset->url);
		TRY(clock_sleep(1 + random_below(heartbeat_period(dataset))));
	}
}

void turn_release(struct turn *turn)
{
	heartbeat_drop(&turn->heartbeat);
	if (turn->claim)
		withdraw(turn->dataset, turn->claim);
	free(turn->claim);
}

#include "core/write/suspend.h"

#include "base/interrupt.h"
#include "core/version/outcome.h"
#include "core/write/settle.h"

static struct error *show_progress(struct writer *writer)
{
	struct resumable resumable = { .kind = writer->kind, .work = writer->work };
	if (writer->has_shown_progress)
		return NULL;
	memcpy(resumable.token, writer->token, TOKEN_SIZE);
	str_replace(&writer->progress_claim, claim_key_of_progress(writer->name, &resumable));
	TRY(store_touch(writer->dataset->store, writer->progress_claim));
	writer->has_shown_progress = true;
	return NULL;
}

/* A claim that cannot be written does not fail the save. It is tried again on suspending. */
void suspend_allow(struct writer *writer, const char *source)
{
	pthread_mutex_lock(&writer->progress_lock);
	if (!writer->progress_claim && !writer->has_stopped) {
		writer->lifeline = lifeline_begin(writer->token, source);
		if (writer->is_closing)
			lifeline_note_closing(writer->lifeline);
		error_free(show_progress(writer));
	}
	pthread_mutex_unlock(&writer->progress_lock);
}

void suspend_note_closing(struct writer *writer)
{
	pthread_mutex_lock(&writer->progress_lock);
	writer->is_closing = true;
	lifeline_note_closing(writer->lifeline);
	pthread_mutex_unlock(&writer->progress_lock);
}

/* If the claim is gone, the name may have been suspended, resumed and cleared before our fence. */
static bool fence_self(struct writer *writer)
{
	INTERRUPT_HOLD_OFF();
	bool is_own = false;
	SCOPED(error_drop)
	struct error *err = outcome_fence_own(writer->dataset, writer->name, &is_own);
	if (!is_own)
		return false;
	err = writer_require_claim(writer);
	writer->state = err || writer->is_closing ? WRITER_FENCED : WRITER_WITHDRAWN;
	return !err;
}

bool suspend_may_discard(struct writer *writer, bool needless)
{
	pthread_mutex_lock(&writer->progress_lock);
	writer->has_stopped = true;
	pthread_mutex_unlock(&writer->progress_lock);
	if (!writer_has_failed(writer))
		return false;
	return !writer->progress_claim || (needless && fence_self(writer));
}

/* No beat may follow the outcome, or it could leave a claim on a name that has been cleared. */
static struct error *create_outcome(struct writer *writer, const struct strlist *tokens,
				    json_t **outcome)
{
	heartbeat_stop(TAKE(writer->heartbeat));
	writer->state = WRITER_LEFT;
	TRY(show_progress(writer));
	TRY(outcome_suspend(writer->dataset, writer->name, tokens, !writer->is_closing, outcome));
	lifeline_end(TAKE(writer->lifeline), false);
	return NULL;
}

bool suspend_if_failed(struct writer *writer)
{
	INTERRUPT_HOLD_OFF();
	json_auto_t *outcome = NULL;
	if (!writer->progress_claim || writer->state == WRITER_WITHDRAWN)
		return false;
	if (!writer_has_failed(writer))
		return false;
	SCOPED(error_drop) struct error *err = writer_require_claim(writer);
	if (error_is(err, ERR_CONFLICT))
		return false;
	if (error_is(err, ERR_TRANSIENT)) {
		writer->state = WRITER_LEFT;
		return true;
	}
	error_free(TAKE(err));
	err = create_outcome(writer, &(struct strlist){ &(char *){ writer->token }, 1 }, &outcome);
	if (outcome_ends_writer(outcome) && writer->is_closing)
		err = settle_discard(writer->dataset, writer->name, writer->token);
	return !outcome || outcome_is_suspended(outcome);
}

struct error *suspend_in_place_of(struct writer *writer, const struct strlist *tokens)
{
	SCOPED(strlist_release) struct strlist all = { 0 };
	json_auto_t *outcome = NULL;
	strlist_add(&all, writer->token);
	for (size_t i = 0; i < tokens->count; i++)
		strlist_add(&all, tokens->items[i]);
	TRY(create_outcome(writer, &all, &outcome));
	SCOPED(strlist_release) struct strlist kept = { 0 };
	outcome_kept_tokens(outcome, &kept);
	/* As for a manifest: a collector may have passed a writer that was fenced or cleared. */
	struct error *err = writer_require_claim(writer);
	if (err && kept.count == all.count)
		error_free(outcome_revoke(writer->dataset, writer->name, false));
	return err || kept.count == all.count ? err : writer_taken_for_dead(writer);
}

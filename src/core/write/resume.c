#include "core/write/resume.h"

#include <assert.h>

#include "base/path.h"
#include "base/report.h"
#include "core/dataset/keyring.h"
#include "core/dataset/trial.h"
#include "core/layout/layout.h"
#include "core/version/outcome.h"
#include "core/write/settle.h"
#include "core/write/suspend.h"

#define ALWAYS_WORTH_WAITING (10 * SECOND)
#define LOOK_EVERY (SECOND / 4)

void resumption_release(struct resumption *resumption)
{
	for (size_t i = 0; i < resumption->count; i++)
		suspension_release(&resumption->items[i].suspension);
	free(resumption->items);
	strlist_release(&resumption->tokens);
	*resumption = (struct resumption){ 0 };
}

uint32_t resume_describe_work(const struct dataset *dataset, const struct filelist *files)
{
	uint64_t sum = 0;
	if (!files)
		return 0;
	EACH_FILE (file, files)
		sum = sum * 31 + hash_short(file->path, strlen(file->path)) + file->size;
	struct hash shown = keyring_disguise(dataset, hash_of(&sum, sizeof(sum)));
	return (uint32_t)(little_endian(shown.bytes, 8) % UINT32_MAX) + 1;
}

/*
 * Nobody may name the objects of a writer that could still be alive. Waiting for its lease to end
 * pays if that takes less time than its work did. A new heartbeat shows that the writer is alive,
 * and ends the wait.
 */
static struct error *await_lease(struct writer *writer, const char *name,
				 const struct resumable *other, int64_t deadline)
{
	struct dataset *dataset = writer->dataset;
	SCOPED(claims_release) struct claims claims = { 0 };
	int64_t now, last_heard = claims_last_heard(&writer->claims, name, CLAIM_WRITERS);
	TRY(trial_store_time(dataset, &now));
	int64_t left = last_heard + dataset->lease - now;
	if (left > GREATER(last_heard - other->began, ALWAYS_WORTH_WAITING) ||
	    left > deadline - clock_elapsed())
		return NULL;
	int64_t mention_at = last_heard + 2 * heartbeat_period(dataset) + SECOND;
	for (enum settlement settlement = SETTLED_NOT_YET; settlement == SETTLED_NOT_YET;) {
		TRY(clock_sleep(LOOK_EVERY));
		TRY(claims_list(dataset, &claims));
		if (claims_last_heard(&claims, name, CLAIM_WRITERS) != last_heard)
			return NULL;
		TRY(settle(dataset, &claims, name, &settlement));
		TRY(trial_store_time(dataset, &now));
		if (settlement == SETTLED_NOT_YET && now > mention_at) {
			report_warning("waiting for the lease of the save %s to end, so as to go "
				       "on from what it has stored",
				       name);
			mention_at = INT64_MAX;
		}
	}
	return NULL;
}

static struct error *settle_if_dead(struct writer *writer, const char *name,
				    const struct resumable *other, int64_t deadline)
{
	enum settlement settlement;
	TRY(settle(writer->dataset, &writer->claims, name, &settlement));
	if (settlement != SETTLED_NOT_YET || other->work != writer->work ||
	    lifeline_look(other->token) == LIFELINE_ALIVE)
		return NULL;
	return await_lease(writer, name, other, deadline);
}

/*
 * A fence that comes very late can suspend a name that has been cleared, and whose objects are
 * being collected. Clearing deletes the claims first, so check that the claim is still there.
 */
static struct error *check_never_cleared(struct dataset *dataset, const char *name,
					 const struct resumable *other)
{
	SCOPED(str_drop) char *claim = claim_key(name, other->token, other->kind);
	return store_stat(dataset->store, claim, &(struct store_info){ 0 });
}

static struct error *take(struct writer *writer, const char *name, const struct resumable *other,
			  struct resumption *out)
{
	SCOPED(suspension_release) struct suspension found = { 0 };
	TRY(suspension_read(writer->dataset, name, &found));
	if (strlist_find(&found.tokens, other->token) < 0)
		return NULL;
	TRY(check_never_cleared(writer->dataset, name, other));
	for (size_t i = 0; i < found.tokens.count; i++)
		strlist_add(&out->tokens, found.tokens.items[i]);
	strlist_sort(&out->tokens);
	ARRAY_PUSH(out, (struct resumed_save){ found, other->work });
	found = (struct suspension){ 0 };
	return NULL;
}

static struct error *settle_and_take(struct writer *writer, const char *name,
				     const struct resumable *other, int64_t deadline,
				     struct resumption *out)
{
	size_t before = out->count;
	TRY(take(writer, name, other, out));
	if (out->count > before)
		return NULL;
	TRY(settle_if_dead(writer, name, other, deadline));
	return take(writer, name, other, out);
}

/* Resuming only saves a transfer, so what is wrong with the other save must not fail this one. */
struct error *resume_find(struct writer *writer, int64_t deadline, struct resumption *out)
{
	const struct claims *claims = &writer->claims;
	assert(writer->state == WRITER_CLAIMED);
	for (size_t i = 0; i < claims->count;
	     i += claims_on(claims, claims->items[i].version).count) {
		const char *name = claims->items[i].version;
		struct resumable other;
		if (!claims_find_resumable(claims, name, &other) ||
		    (out->is_for_same_work && other.work != writer->work))
			continue;
		struct error *err = settle_and_take(writer, name, &other, deadline, out);
		if (error_is(err, ERR_INTERRUPTED) || error_is(err, ERR_TRANSIENT))
			return err;
		error_free(err);
	}
	return NULL;
}

/* The mover is a writer that resumes the save, and suspends itself where another would commit. */
static struct error *move_aside(struct dataset *dataset, const char *name,
				const struct resumable *other)
{
	SCOPED(writer_release) struct writer mover = { 0 };
	SCOPED(resumption_release) struct resumption found = { 0 };
	TRY(writer_scout(&mover, dataset));
	mover.work = other->work;
	TRY(writer_enter(&mover, CLAIM_WRITE, NULL));
	TRY(error_ignore(take(&mover, name, other, &found), ERR_NOT_FOUND));
	if (!found.count)
		return NULL;
	TRY(suspend_in_place_of(&mover, &found.tokens));
	found.items[0].suspension.is_moved = true;
	return suspension_retire(dataset, &found.items[0].suspension, true);
}

struct error *resume_free_name(struct writer *writer, const char *name)
{
	SCOPED(suspension_release) struct suspension held = { 0 };
	struct resumable other;
	enum settlement settlement;
	char own_name[NAME_SIZE];
	name_format(name_time(name), own_name);
	if (!claims_find_resumable(&writer->claims, own_name, &other))
		return NULL;
	TRY(settle(writer->dataset, &writer->claims, own_name, &settlement));
	TRY(suspension_read(writer->dataset, own_name, &held));
	int64_t now, last_heard = claims_last_heard(&writer->claims, own_name, CLAIM_WRITERS);
	TRY(trial_store_time(writer->dataset, &now));
	if (held.is_final || (held.name && now - last_heard >= writer->dataset->grace))
		return move_aside(writer->dataset, own_name, &other);
	return NULL;
}

void resume_note_taken(struct resumption *resumption, const char *object, uint64_t bytes)
{
	const char *base = path_base(object);
	SCOPED(str_drop) char *token = str_slice(base, strcspn(base, "."));
	for (size_t i = 0; i < resumption->count; i++)
		if (strlist_find(&resumption->items[i].suspension.tokens, token) >= 0)
			resumption->items[i].taken += bytes;
}

/*
 * Another save may come between a cut and its rerun, and may even share a small file with it. All
 * streams look alike, so only a large stream counts as the rerun of a stream.
 */
static bool is_superseded(const struct resumed_save *save, const struct writer *writer)
{
	return save->taken >= RESUMABLE_BYTES / 2 ||
	       (save->work == writer->work && (writer->work || writer->progress_claim));
}

/* A save that cannot be retired now goes with a prune, after the grace period. */
void resume_conclude(const struct resumption *resumption, const struct writer *writer)
{
	for (size_t i = 0; i < resumption->count; i++)
		if (is_superseded(&resumption->items[i], writer))
			error_free(suspension_retire(writer->dataset,
						     &resumption->items[i].suspension, false));
}

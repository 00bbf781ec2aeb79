/* The step of a writer that finds the version to build on. */
#include <assert.h>

#include "core/read/resolve.h"
#include "core/version/outcome.h"
#include "core/version/renamed.h"
#include "core/write/settle.h"
#include "core/write/writer.h"

/* The newest name below `bound` that has a claim of these kinds, or TIME_NONE. */
static int64_t claimed_below(const struct claims *claims, enum claim_kind kinds, int64_t bound)
{
	int64_t newest = TIME_NONE;
	for (size_t i = 0; i < claims->count; i++) {
		int64_t time = name_time(claims->items[i].version);
		if (claims->items[i].kind & kinds && time < bound)
			newest = GREATER(newest, time);
	}
	return newest;
}

static struct error *await_parent(struct writer *writer, int64_t deadline, struct version *parent)
{
	struct dataset *dataset = writer->dataset;
	enum claim_kind awaited = writer->kind == CLAIM_DERIVE ? CLAIM_WRITERS : CLAIM_DERIVE;
	for (int64_t time = name_time(writer->name);;) {
		int64_t listed, claimed = claimed_below(&writer->claims, awaited, time);
		TRY(history_peek(&writer->history, &listed));
		time = GREATER(listed, claimed);
		version_release(parent);
		if (time == TIME_NONE)
			return NULL;
		if (time == listed)
			TRY(history_next(&writer->history, &listed));
		char name[NAME_SIZE];
		name_format(time, name);
		if (time == claimed) {
			SCOPED(claims_release) struct claims current = { 0 };
			TRY(claims_list(dataset, &current));
			TRY(settle_await(dataset, &current, name, NULL, deadline));
		}
		TRY(version_look(dataset, name, (struct look){ RECORD_WHOLE, .thorough = true },
				 parent));
		TRY(renamed_check_by(dataset, parent));
		TRY(version_check_not_lost(dataset, parent));
		if (parent->state == VERSION_VISIBLE)
			return NULL;
	}
}

/* A name can be used again after a prune, so it takes the token to tell that it is the same. */
static struct error *look_again(struct dataset *dataset, struct version *base)
{
	SCOPED(record_release) struct record now = { 0 };
	if (!base->manifest)
		return NULL;
	TRY(outcome_read(dataset, base->name, RECORD_HEADER, &now));
	if (!record_is(now.header, "manifest") ||
	    !str_equal(record_text(now.header, "token"), record_text(base->manifest, "token")))
		base->state = VERSION_GONE;
	return NULL;
}

struct error *writer_take_base(struct writer *writer, int64_t deadline, struct version *base)
{
	assert(writer->state == WRITER_CLAIMED);
	if (base->name)
		return look_again(writer->dataset, base);
	if (writer->kind == CLAIM_DERIVE || writer->heeds_derived)
		return await_parent(writer, deadline, base);
	return resolve_newest(&writer->history, RECORD_WHOLE, base);
}

/*
 * Bringing a claimed name to its end, which anyone may do and repeat. A writer that has been silent
 * for the lease is fenced: suspended if it has a claim of progress, and otherwise by a tombstone.
 * A fenced writer's payload is removed; a manifest's job is finished and its claim deleted.
 */
#pragma once

#include "core/dataset/claim.h"
#include "core/dataset/record.h"

enum settlement {
	SETTLED_NOT_YET, /* the writer may still be at work */
	SETTLED_PUBLISHED,
	SETTLED_DEAD, /* claim and outcome stay, so that a late write cannot pass for a version */
};

/* `claims` is a recent listing, with a writer's claim on the name. */
struct error *settle(struct dataset *dataset, const struct claims *claims, const char *name,
		     enum settlement *out) MUST_USE;

/* Removes the payload of the writer with this token, whether it is in place or built aside. */
struct error *settle_discard(struct dataset *dataset, const char *name, const char *token) MUST_USE;
/* For sorted names that have a tombstone: deletes the payloads, the outcomes, and these claims. */
struct error *settle_clear(struct dataset *dataset, const struct strlist *names,
			   const struct claims *claims) MUST_USE;

#define WAIT_FOREVER INT64_MAX
/* When a wait that starts now ends, by clock_elapsed(). */
int64_t settle_deadline(int64_t wait);

/*
 * Waits until the name is fenced, or has no writer's claim (with this token, if not NULL).
 * Settles the name if its writer is dead, and keeps `claims` current. Gives ERR_CONFLICT at the
 * deadline, which is by clock_elapsed().
 */
struct error *settle_await(struct dataset *dataset, struct claims *claims, const char *name,
			   const char *token, int64_t deadline) MUST_USE;
/* As settle_await(), for each name that a writer has claimed by now. */
struct error *settle_await_all(struct dataset *dataset, int64_t deadline) MUST_USE;

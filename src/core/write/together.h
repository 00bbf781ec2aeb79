/*
 * A change to all the datasets under a root, which may be cut short. Where it counts back, as with
 * latest~1, doing it again would undo what was done. So each changed dataset gets a ticket, by
 * which the next run knows to finish that change and not to begin another.
 */
#pragma once

#include "core/read/root.h"

struct together {
	uint64_t what; /* a hash of the root, the selector and all else that the user asked for */
	int64_t time;
	size_t count; /* of the datasets that it changes */
};

/* What a dataset shows of the last change of that kind, by anybody. */
struct last_change {
	const char *ticket; /* or NULL */
	int64_t time;	    /* or TIME_NONE */
};

/*
 * Gives a new one, later than all those changes and with no count yet, or one that seems
 * unfinished. It also seems so if a ticket has been deleted. The caller then finds nothing left to
 * do for it, or that its own part is to be done again, and asks `afresh`.
 */
struct together together_find(const struct members *members, const struct selector *selector,
			      const char *detail, const struct last_change last[], bool afresh);
/* Is that dataset's part of an unfinished one done? */
bool together_has_done(struct together together, struct last_change last);
char *together_ticket(struct together together);

/*
 * A change to all the datasets under a root, which may be cut short. A change that counts back, as
 * with latest~1, would undo itself if it were done twice. So each changed dataset stores the
 * change's ticket, which tells the next run to finish that change and not to begin another.
 */
#pragma once

#include "core/read/root.h"

struct together {
	uint64_t what; /* a hash of the root, the selector and all else that the user asked for */
	int64_t time;
	size_t count; /* how many datasets change */
};

/* A dataset's last change of the same kind, such as the last move of the tag, whoever made it. */
struct last_change {
	const char *ticket; /* or NULL */
	int64_t time;	    /* or TIME_NONE */
};

/*
 * Gives an earlier change that seems unfinished, or else a new change, which is later than all of
 * `last` and has a count of 0. A finished change also seems unfinished once a ticket has been
 * deleted. The caller then finds nothing to do, or a part to do twice, and asks again `afresh`.
 */
struct together together_find(const struct members *members, const struct selector *selector,
			      const char *detail, const struct last_change *last, bool afresh);
/* Has the dataset whose last change is `last` done its part? */
bool together_has_done(struct together together, struct last_change last);
char *together_ticket(struct together together);

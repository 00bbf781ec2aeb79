/*
 * The network link, which all exchanges of the process share. A relay on the way may swallow many
 * megabytes at once and pass them on slowly, so that a healthy exchange looks dead, and a heartbeat
 * queues behind it. So this module measures how fast bytes really arrive, in each direction. It
 * keeps no more in flight than the link carries in a few seconds, and tells how long a silence may
 * last.
 *
 * Each try of a request is a passage: link_enter(), link_note() as its bytes move, link_leave().
 */
#pragma once

#include "base/error.h"

/* A passage with more bytes than this is bulk. The others never wait for their turn. */
#define LINK_BULK (64 * KIB)

enum link_way {
	LINK_UP,
	LINK_DOWN,
	LINK_WAYS
};

/* Starts zeroed, but for the first three fields. The rest is the module's. */
struct passage {
	uint64_t size[LINK_WAYS]; /* of the request's body and the reply's, as far as is known */
	int64_t timeout;
	bool writes;

	struct passage *next;
	bool entered, wary;
	uint64_t moved[LINK_WAYS], arrived[LINK_WAYS];
	uint64_t link_arrived[LINK_WAYS]; /* the link's count when the passage began */
	int64_t began, moved_at;
	int64_t excused_at; /* when a passage that was ahead of this one last moved */
};

/* Waits until the link has room. Fails only if it is interrupted meanwhile. */
struct error *link_enter(struct passage *passage) MUST_USE;
/* Tells how many bytes have been sent and received, and how many the reply has announced. */
void link_note(struct passage *passage, uint64_t sent, uint64_t received, uint64_t announced);
/* Ends a silence that was not the link's doing, such as a wait for the bytes to send. */
void link_restart_silence(struct passage *passage);
/* Gives the limit that the passage's silence has passed, or else 0. */
int64_t link_overdue(const struct passage *passage, int64_t patience);

enum link_ending {
	LINK_DROPPED, /* it tells nothing about the link */
	LINK_ANSWERED,
	LINK_SILENT, /* a time-out, or no connection */
};

/* Does nothing unless the passage has entered and not yet left. */
void link_leave(struct passage *passage, enum link_ending ending);

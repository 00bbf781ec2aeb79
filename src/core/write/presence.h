/*
 * A resumable writer holds a locked file in the user's cache for as long as its process lives. So
 * other commands on the same machine can tell that it has died, and need not wait for its lease.
 * Without a cache, or without locks, nothing can be told.
 */
#pragma once

#include "base/memory.h"

enum presence_state {
	PRESENCE_UNKNOWN,
	PRESENCE_ALIVE,
	PRESENCE_DIED_EARLY, /* before presence_note_closing() */
	PRESENCE_DIED_LATE,
};

struct presence;

/* `source` is the local folder that is being saved, or NULL. May give NULL, which all accept. */
struct presence *presence_begin(const char *token, const char *source);
/* Comes before the writer sends its payload or its manifest. */
void presence_note_closing(struct presence *presence);
/* The file stays only if the writer's name is still `unsettled`, for whoever settles it. */
void presence_end(struct presence *presence, bool unsettled);

enum presence_state presence_look(const char *token);
void presence_forget(const char *token);

/*
 * A resumable writer holds a locked file in the user's cache for as long as its process lives. So
 * other commands on the same machine can tell that it has died, and need not wait for its lease.
 * Without a cache, or without locks, nothing can be told.
 */
#pragma once

#include "base/memory.h"

enum lifeline_state {
	LIFELINE_UNKNOWN,
	LIFELINE_ALIVE,
	LIFELINE_DIED_EARLY, /* before lifeline_note_closing() */
	LIFELINE_DIED_LATE,
};

struct lifeline;

/* `source` is the local folder that is being saved, or NULL. May give NULL, which all accept. */
struct lifeline *lifeline_begin(const char *token, const char *source);
/* Comes before the writer sends its payload or its manifest. */
void lifeline_note_closing(struct lifeline *lifeline);
/* The file stays only if the writer's name is still `unsettled`, for whoever settles it. */
void lifeline_end(struct lifeline *lifeline, bool unsettled);

enum lifeline_state lifeline_look(const char *token);
void lifeline_forget(const char *token);

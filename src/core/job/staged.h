/* A job's files as one payload: what tasks staged and an engine wrote, less the ignored files. */
#pragma once

#include "core/job/attempt.h"

struct staged {
	struct tasks tasks;
	struct filelist files; /* borrows the strings of the tasks */
	struct content *content;
	bool engine_lives;	 /* a process may yet write to the engine's files again */
	struct filelist tracked; /* sorted; no ignore file has a say over these */
	struct strlist ignored;	 /* the paths that ignore files have left out, sorted */
};

/* May be called again, and then reads only the new tasks. Fails if two paths clash. */
struct error *staged_gather(struct job *job, struct staged *staged) MUST_USE;
/* Fails unless the tasks' files are all still there. */
struct error *staged_check_present(struct job *job, const struct staged *staged) MUST_USE;
void staged_release(struct staged *staged);

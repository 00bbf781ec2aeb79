/* All that a job holds, as one payload: what its tasks staged and what an engine wrote, less what
 * the ignore files among those name. */
#pragma once

#include "core/job/attempt.h"

struct staged {
	struct tasks tasks;
	struct filelist files; /* borrows the strings of the tasks */
	struct content *content;
	bool engine_lives; /* some process that could write to its files again is still there */
};

/* May be called again, and then reads only the new tasks. Refuses a payload that clashes. */
struct error *staged_gather(struct job *job, struct staged *staged) MUST_USE;
/* Fails unless the tasks' files are all still there. */
struct error *staged_check_present(struct job *job, const struct staged *staged) MUST_USE;
void staged_release(struct staged *staged);

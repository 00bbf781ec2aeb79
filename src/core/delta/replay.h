/* Finding a table's files in its log: from a checkpoint and the commits since. */
#pragma once

#include "core/delta/log.h"

/*
 * The files as of the commit with that number. ERR_DAMAGED if the log no longer tells, as when
 * another program has put a checkpoint of its own in the place of all that came before.
 */
struct error *delta_replay(const struct delta_log *log, int64_t number,
			   const struct delta_commit *commit, struct delta_files *out) MUST_USE;
/*
 * The head's files from just what a reader reads, all of which has to be sound and agree with the
 * head. ERR_UNSUPPORTED if the log begins with another program's checkpoint.
 */
struct error *delta_replay_strictly(const struct delta_log *log, struct delta_files *out) MUST_USE;

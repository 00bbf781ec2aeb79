/*
 * Keeping clear data and encrypted datasets apart. A dataset is encrypted from its first version
 * on, or never.
 *
 * A writer that begins an encrypted dataset writes the sign, and then looks for other writers'
 * work. Any other writer claims, and then looks for the sign. So at least one of the two sees the
 * other.
 */
#pragma once

#include "core/write/publish.h"

/*
 * Comes before a command's first write, and after its listings of the claims and the versions.
 * Unlocks the dataset or begins its encryption, and refuses any mixture. Of the options, only the
 * layouts and `dry_run` count.
 */
struct error *sealing_admit(struct dataset *dataset, const struct claims *claims, bool saw_versions,
			    const struct publish_options *options) MUST_USE;
/* Only refuses a mixture, in a dataset whose data has just been read. Writes nothing. */
struct error *sealing_check(struct dataset *dataset, const struct publish_options *options)
	MUST_USE;
/* Follows the listing that comes after a writer's claim. */
struct error *sealing_confirm(struct dataset *dataset, const struct claims *claims) MUST_USE;

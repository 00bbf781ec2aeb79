/*
 * What only a trial shows of a store: the time by its clock, and whether it honours
 * create-if-absent. The first call writes and removes a small file, so readers must not call these.
 */
#pragma once

#include "core/dataset/dataset.h"

struct error *trial_store_time(struct dataset *dataset, int64_t *out) MUST_USE;
/*
 * The store's time for a prune, which leaves no folder of records where there was none. A dry run
 * that is not allowed to write goes by this machine's clock.
 */
struct error *trial_prune_time(struct dataset *dataset, bool dry_run, int64_t *out) MUST_USE;
/* Fails with ERR_UNSUPPORTED, saying that `what` needs it, if the store ignores WRITE_CREATE. */
struct error *trial_require_create(struct dataset *dataset, const char *what) MUST_USE;

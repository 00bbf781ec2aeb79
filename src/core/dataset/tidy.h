/* Removing empty directories, so that a command that fails leaves no trace of a dataset. */
#pragma once

#include "core/dataset/dataset.h"

/* How many directories, from the dataset's own upward, do not exist yet. */
struct error *tidy_count_missing(struct store *place, unsigned *out) MUST_USE;
/* Removes up to `made` directories from the place upwards, as far as they are empty. */
void tidy_made_dirs(struct store *place, unsigned made);
/* Removes the empty directories of records that are of no more use, and then tidy_made_dirs(). */
void tidy_dataset(struct dataset *dataset, unsigned made);

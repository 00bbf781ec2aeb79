/*
 * Finds a tensor's earlier self in the bases, whatever file it has moved to. Many files may have a
 * tensor of its name, such as all the checkpoints in a folder. The one whose path is most like the
 * new file's wins, and among equals the one with the highest number in its path.
 */
#pragma once

#include "core/layout/packed/survey.h"

struct kin {
	const uint64_t *landmarks; /* for each place in the survey's sequence */
	struct index places;	   /* of tensors' first chunks, by name and likeness of path */
};

/* Borrows `landmarks`. */
void kin_start(struct kin *kin, const struct survey *survey, const uint64_t *landmarks);
void kin_release(struct kin *kin);
/* `name` is from landmark_of_name(). Gives the place of the tensor's first chunk. */
bool kin_find(const struct kin *kin, const char *path, uint64_t name, size_t *out);

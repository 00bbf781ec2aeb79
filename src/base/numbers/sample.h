/* Quick guesses about an array from a sample of it. A wrong guess costs only space or time. */
#pragma once

#include "base/numbers/numbers.h"
#include "base/numbers/planes.h"

#define PROBE_SIZE (8 * KIB)

/* The width of the floats that the bytes seem to be: 2, 4 or 8; or 0 for small integers. */
unsigned sample_width(struct span bytes);
/* The bands that tell most of the numbers apart. */
struct banding sample_banding(struct numbers numbers);
/* Are the numbers nearer to those at `anchor` than to their own neighbours? */
bool sample_is_near(struct numbers numbers, const void *anchor);
/* Do runs of bytes recur, so that zstd may do better by itself? */
bool sample_repeats(struct span bytes);
/* Do values recur in these PROBE_SIZE bytes? A run of one value, such as padding, counts once. */
bool sample_values_recur(const void *probe);
/* For two spans of one size. Do their ends differ, while one has the other's end further up? */
bool sample_has_shifted(struct span bytes, struct span other);
/* Does `other` have a run from the start or the end of the bytes, at any place? */
bool sample_overlaps(struct span bytes, struct span other);

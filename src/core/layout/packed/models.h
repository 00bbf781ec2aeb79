/*
 * A merge does not survey the files that it keeps. But a new file may be the next checkpoint of one
 * of them, so the likeliest few are surveyed after all.
 */
#pragma once

#include "core/layout/plan.h"

/* Gives those of the base's kept files. */
struct subset models_choose(const struct base *base, const struct content *fresh);

/* A hash of a path that leaves out the digits before `spared`. */
uint64_t model_hash_without_digits(const char *text, const char *spared);
/* A hash that paths have in common if they differ only in their digits. */
uint64_t model_series(const char *path);

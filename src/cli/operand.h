/* The dataset that the first operand stands for, which a pinned folder may do in its place. */
#pragma once

#include "cli/cmdline.h"
#include "core/pin/lookup.h"
#include "core/read/resolve.h"

/* A dataset that a lock file has named is opened with the care that this calls for. */
struct error *operand_open(const struct cmdline *line, struct dataset **out) MUST_USE;
struct error *operand_connect(const struct cmdline *line, struct store **out) MUST_USE;

/* Makes `dataset` the first operand, and takes it. */
void operand_replace(struct cmdline *line, struct dataset *dataset);

/* Gives no pin if the operand is a dataset, or on another host. */
struct error *operand_find_pin(const struct cmdline *line, bool names_version, struct lookup *out)
	MUST_USE;
/*
 * Puts its dataset in place of a pinned folder. A `selector` that chooses no version then chooses
 * the pinned one; it may be NULL.
 */
struct error *operand_take_pinned(struct cmdline *line, struct selector *selector) MUST_USE;

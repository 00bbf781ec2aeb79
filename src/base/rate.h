/*
 * The limit on how fast this process moves bytes over a network: one budget for all threads and
 * both directions. Threads take turns at it in small steps, so none of them falls silent for long.
 */
#pragma once

#include "base/stream.h"

/* Bytes a second, as curl spells them: 500, 100K, 1.5M or 2g, in powers of 1024. */
bool rate_parse(const char *text, uint64_t *out);
#define RATE_EXAMPLES "a rate in bytes a second, such as 500K or 1.5M"

/* Call it before any thread starts. 0 means no limit, which is how a process begins. */
void rate_set_limit(uint64_t rate);
bool rate_is_limited(void);

/* How many of `size` bytes to move in one step. */
size_t rate_step(size_t size);
/* Waits until the budget has paid for so many bytes. Fails only when interrupted. */
struct error *rate_spend(size_t size) MUST_USE;

/* These take a stream over, and return one that spends the budget on its bytes. */
struct source *source_at_limited_rate(struct source *source);
struct sink *sink_at_limited_rate(struct sink *sink);

/* Follows the continuation tokens of a listing in batches, and notices when they go in a circle. */
#pragma once

#include "base/error.h"

/* Starts zeroed. */
struct cursor {
	char *token; /* to send with the next request; NULL for the first batch */
	char *remembered;
	uint64_t batches;
};

/* Takes the token that a batch ended with. Fails if it is missing or has come before. */
struct error *cursor_advance(struct cursor *cursor, const char *token) MUST_USE;
void cursor_release(struct cursor *cursor);

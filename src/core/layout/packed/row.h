/* Writing down where a file's chunks are, as the row of extents that extent.h describes. */
#pragma once

#include "core/layout/packed/extent.h"
#include "core/pool/deposit.h"

#define LIST_LEVEL 6

/* Zeroed, it is empty. */
struct row {
	struct buffer text;
	struct extent last; /* is not in the text yet, as the next extent may join it */
};

void row_add(struct row *row, const struct extent *extent);
/* Ends the row. The text may be of any length. */
const char *row_text(struct row *row);
void row_release(struct row *row);

/* Is this text, which names no list, too long for an entry? */
bool row_needs_lists(const char *text);
/* Stores the text in lists that are as private as `withheld`, and gives their row. */
struct error *row_write_lists(struct deposit *deposit, const char *text, unsigned withheld,
			      struct buffer *out) MUST_USE;

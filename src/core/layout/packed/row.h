/* Writing down where a file's chunks are, as the row of extents that extent.h describes. */
#pragma once

#include "core/layout/packed/stock.h"
#include "core/pool/deposit.h"

/* A row that is too long for an entry goes into lists, which get the permissions of `withheld`. */
struct error *row_write(struct deposit *deposit, struct stock *stock,
			const struct chunk_numbers *chunks, unsigned withheld, struct buffer *out)
	MUST_USE;

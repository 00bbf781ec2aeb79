/*
 * Finding where a file's bytes lie, from a sound copy of it. The copy is cut as a writer would cut
 * it, and each chunk is looked up by its digest.
 */
#pragma once

#include "core/layout/packed/atlas.h"
#include "core/layout/packed/codec.h"
#include "core/layout/packed/extent.h"
#include "core/layout/packed/slicer.h"

struct tracing {
	struct chunk_sink sink;
	const struct atlas *atlas;
	const struct file *earlier; /* the file at that path in another version, or NULL */
	int64_t made;		    /* when the lost object was written, at the latest */
	struct codec codec;
	struct span chunk;
	struct buffer delta, frame, anchor, undone;
	struct buffer table; /* the part of a table that has yet to be cut */
	uint64_t name;	     /* that table's landmark, until its first chunk is cut */
	const struct place_of_chunk *last_anchor;
	struct extent *items; /* one for each chunk */
	size_t count, capacity;
	bool has_own; /* some chunk is in a pack of the lost object's writer */
	bool has_failed;
};

void tracing_release(struct tracing *tracing);
/* ERR_DAMAGED unless every chunk is found. */
struct error *tracing_run(struct tracing *tracing, struct spare spare, const struct file *wanted)
	MUST_USE;
/* Writes the extents of the chunks from `from` on. False unless they give just `size` bytes. */
bool tracing_write_row(const struct tracing *tracing, uint64_t from, uint64_t size,
		       struct buffer *out);

/*
 * Where a packed file's bytes are. Its address is a row of extents with commas between them:
 *
 *     OBJECT OFFSET LENGTH SIZE [OBJECT OFFSET LENGTH]
 *
 * The frames at that range of a pack give the next SIZE bytes. A delta has its anchor after it. If
 * the object is a list instead, its one frame is a row of the extents that give those bytes.
 *
 * A range of numbers has LENGTH:WIDTH, and is one chunk. A list that names any has the first width.
 */
#pragma once

#include "core/dataset/filelist.h"
#include "core/pool/objects.h"

#define LIST_SUFFIX ".list"
/* The most bytes that an extent or an anchor may give. This bounds a reader's memory. */
#define MAX_EXTENT_SIZE (4 * MIB)
#define MAX_LIST_TEXT (16 * MIB)

struct range {
	char object[48];
	uint32_t offset, length;
	uint32_t width; /* of its numbers, or 0 */
};

static inline uint32_t range_end(const struct range *range)
{
	return range->offset + range->length;
}

static inline bool range_holds(const struct range *outer, const struct range *inner)
{
	return str_equal(outer->object, inner->object) && outer->offset <= inner->offset &&
	       range_end(inner) <= range_end(outer);
}

static inline bool width_is_valid(uint64_t width)
{
	return !width || width == 2 || width == 4 || width == 8;
}

struct extent {
	struct range frames;
	struct range anchor; /* its length is 0 unless this is a delta */
	uint64_t size;
	bool stands_alone; /* for a writer: a repair could not cut it out of a longer extent */
};

void extent_append(struct buffer *row, const struct extent *extent);
/* Reads one extent and moves past it. Returns false if the text is malformed. */
bool extent_parse(const char **row, struct extent *out);
bool extent_is_list(const struct extent *extent);
/* The width of the first range of numbers in a row, which may be NULL; or else 0. */
uint32_t extents_first_width(const char *row);

/* Replaces `row` with the extents in a list's frame. Returns false if the frame is damaged. */
bool extent_list_decode(struct span frame, struct buffer *row);

/* A walk through a file's extents, which holds one list of extents in memory at a time. */
struct extent_walk {
	const struct dataset *dataset;
	const char *row, *listed; /* what is left of the address, and of the list */
	uint64_t bytes_left, bytes_left_in_list;
	struct buffer list;
	bool checks_labels; /* for a reader that may never come to check the file's hash */
};

/* `walk` is either zeroed or has been used before, and then keeps its memory. */
void extent_walk_start(struct extent_walk *walk, const struct dataset *dataset,
		       const struct file *file);
/*
 * Gives a list before the extents that are in it, and a size of 0 at the end. After ERR_DAMAGED,
 * `out` names the list that is at fault, if any.
 */
struct error *extent_walk_next(struct extent_walk *walk, struct extent *out) MUST_USE;
void extent_walk_release(struct extent_walk *walk);

typedef struct error *extent_fn(const struct extent *extent, uint64_t offset, void *arg);
/* Visits the extents that are no lists, each with its offset in the file. */
struct error *extents_each(const struct dataset *dataset, const struct file *file, extent_fn *visit,
			   void *arg) MUST_USE;

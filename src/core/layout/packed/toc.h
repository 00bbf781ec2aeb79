/*
 * A pack is chunks, each one zstd frame, and then their table of contents. A load has no need of
 * the table. It tells a writer what the pack holds, and `verify` whether it still does.
 */
#pragma once

#include "base/hash.h"
#include "base/stream.h"
#include "core/pool/objects.h"

#define PACK_SUFFIX ".pack"
/* With the table. One request reads or writes that much. */
#define MAX_PACK_SIZE STORE_MAX_RANGE

struct toc_entry {
	struct sha256 digest;	 /* of the chunk's own bytes */
	uint64_t mark;		 /* see cutter.h */
	uint64_t checksum;	 /* of the frame */
	uint32_t offset, length; /* of the frame */
	uint32_t size;		 /* of the chunk */
	/*
	 * How many deltas on its anchor this makes, or 0 if it is whole; and what all those and the
	 * anchor take.
	 */
	uint32_t age, spent;
};

/* Zeroed, it is empty. */
struct toc {
	struct toc_entry *items;
	size_t count, capacity;
};

void toc_release(struct toc *toc);
/* What a table of so many entries takes. */
size_t toc_size(size_t entries);
uint64_t toc_checksum(struct span frame);
/* What a pack's label takes, with its entry in the table. */
size_t toc_label_size(const char *name);
/* Ends a pack with its label and its table. The label is listed as a frame that no file uses. */
void toc_encode(struct toc *toc, const char *name, struct buffer *pack);

enum toc_label {
	TOC_UNLABELLED,
	TOC_OWN_LABEL,
	TOC_OTHER_LABEL
};

enum toc_label toc_check_label(const struct toc *toc, const char *name);
/* `tail` is the end of a pack of that size, with all of the table. False if that is damaged. */
bool toc_decode(struct span tail, uint64_t pack_size, struct toc *out);
/* The same from the pool. Leaves `out` empty if it is damaged. */
struct error *toc_read(const struct dataset *dataset, const char *name, uint64_t pack_size,
		       struct toc *out) MUST_USE;
/* `pack` is all of it. */
bool toc_matches(const struct toc_entry *entry, struct span pack);

/*
 * A pack or a list ends with a label: a zstd skippable frame that holds the object's own name.
 * Checksums show only that an object is whole. The label shows that it is the right object, and not
 * another that was put in its place. Objects that dsver 2.0 wrote have none.
 */
void label_append(const char *name, struct buffer *object);
/* Is it the label of `name` that these bytes end with? */
bool label_ends(const char *name, struct span bytes);

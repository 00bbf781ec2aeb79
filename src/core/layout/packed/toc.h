/*
 * A pack is the frames of its chunks, and then their table of contents. A load has no need of
 * the table. The table tells a writer what the pack holds, and `verify` whether the pack is intact.
 */
#pragma once

#include "base/hash.h"
#include "base/stream.h"
#include "core/layout/packed/extent.h"

#define PACK_SUFFIX ".pack"
/* Includes the table. One request reads or writes a whole pack. */
#define MAX_PACK_SIZE STORE_MAX_RANGE

struct toc_entry {
	struct sha256 digest;	 /* of the chunk's own bytes */
	uint64_t landmark;	 /* see cutter.h */
	uint64_t checksum;	 /* of the frame */
	uint32_t offset, length; /* of the frame */
	uint32_t size;		 /* of the chunk */
	/*
	 * `age` is 0 for a whole chunk, and N for the Nth delta on an anchor. `spent` is the stored
	 * size of the anchor and those N deltas, which tells when a new anchor pays.
	 */
	uint32_t age, spent;
	/*
	 * Of its numbers, or 0. It is stored as the top byte of the age. So release 2.0 sees a
	 * delta with no anchor, and does not name the chunk in a version that it could not read.
	 */
	uint8_t width;
};

#define MAX_AGE 0xFFFFFF

struct toc {
	struct toc_entry *items;
	size_t count, capacity;
};

void toc_release(struct toc *toc);
/* The size in bytes of a table with so many entries. */
size_t toc_size(size_t entries);
uint64_t toc_checksum(struct span frame);
/* The size in bytes of a pack's label, and of the label's entry in the table. */
size_t toc_label_size(const char *name);
/* A pack that leaves this much of object_largest() free has room for its padding. */
#define PADDING_OVERHEAD 80
/* Pads a pack, if its dataset wants that, for when a handover of this size and the rest follow. */
void toc_pad(const struct dataset *dataset, struct toc *toc, const char *name, size_t handover,
	     struct buffer *pack);
/* Ends a pack with its label and its table. The label is listed as a frame that no file uses. */
void toc_encode(struct toc *toc, const char *name, struct buffer *pack);

/*
 * A pack of a large save has a handover before its label, which tells a rerun what the table does
 * not. That is one byte for what the pack withholds, and the digest of each delta's anchor in turn.
 */
void toc_add_handover(struct toc *toc, struct span handover, struct buffer *pack);
/* The size in bytes of a handover's frame, and of its entry in the table. */
size_t toc_handover_size(size_t handover);
/* Leaves `out` empty if the pack has no handover, or a damaged one. */
struct error *toc_read_handover(const struct dataset *dataset, const char *name,
				const struct toc *toc, struct buffer *out) MUST_USE;

enum toc_label {
	TOC_UNLABELLED,
	TOC_OWN_LABEL,
	TOC_OTHER_LABEL
};

enum toc_label toc_check_label(const struct toc *toc, const char *name);
/* `tail` is the end of a pack, and includes the whole table. False if the table is damaged. */
bool toc_decode(struct span tail, uint64_t pack_size, struct toc *out);
/* As toc_decode(), for all of a pack. False too if a frame does not match the table. */
bool toc_decode_whole(struct span pack, struct toc *out);
/* Reads a pack's table from the pool. Leaves `out` empty if the table is damaged. */
struct error *toc_read(const struct dataset *dataset, const char *name, uint64_t pack_size,
		       struct toc *out) MUST_USE;
/*
 * As toc_read(), for a pack whose size is unknown, but whose frames go on to `used` at least. That
 * takes one request if few follow. Unless it is another pack's, the dataset's memo gets the table.
 */
struct error *toc_seek(const struct dataset *dataset, const char *name, uint64_t used,
		       struct toc *out) MUST_USE;
/* Gives what toc_seek() gave, if the memo still has that. */
bool toc_recall(const struct dataset *dataset, const char *name, struct toc *out);
/* As toc_read(), but reads all of the pack, and leaves `out` empty if any frame is damaged. */
struct error *toc_read_whole(const struct dataset *dataset, const char *name, uint64_t pack_size,
			     struct buffer *pack, struct toc *out) MUST_USE;
/* False for a label, a handover, padding, and a frame that a repair has blanked out. */
bool toc_is_chunk(const struct toc_entry *entry);
/* The entry whose frame starts at this offset, or NULL. */
const struct toc_entry *toc_entry_at(const struct toc *toc, uint32_t offset);
/* The first of the `count` entries whose frames fill exactly this range, or NULL. */
const struct toc_entry *toc_find(const struct toc *toc, uint32_t offset, uint32_t length,
				 size_t *count);
/* The bytes that these entries' chunks have together. */
uint64_t toc_bytes_of(const struct toc_entry *entries, size_t count);
/* The extent of just this chunk, without any anchor. */
struct extent toc_extent(const char *pack, const struct toc_entry *entry);
/* Does the entry's frame, within the bytes of the whole pack, match its checksum? */
bool toc_matches(const struct toc_entry *entry, struct span pack);
/* False for an empty table too. */
bool toc_matches_all(const struct toc *toc, struct span pack);

/*
 * A pack or a list ends with a label: a zstd skippable frame that holds the object's own name.
 * Checksums show only that an object is whole. The label shows that it is the right object, and not
 * another that was put in its place. Objects that dsver 2.0 wrote have none.
 */
void label_append(const char *name, struct buffer *object);
size_t label_size(const char *name);
/* Do these bytes end with the label of `name`? */
bool label_ends(const char *name, struct span bytes);

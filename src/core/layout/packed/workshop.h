/*
 * Damaged packs while they are being mended. Each has an image in a scratch file, and a list of the
 * ranges that any version uses. Nothing reaches the store before workshop_deliver().
 */
#pragma once

#include "base/scratch.h"
#include "core/layout/mend.h"
#include "core/layout/packed/catalogue.h"
#include "core/layout/packed/extent.h"
#include "core/layout/packed/toc.h"

/* A range that some file needs. */
struct use {
	struct extent extent; /* for an anchor: its range, with a size of 0 */
	bool was_sound;
	struct hash gave; /* if so: the hash of what it decoded to */
};

struct wreck {
	char *name;
	uint32_t size;	   /* of the image */
	struct toc toc;	   /* the old table, if that is whole */
	bool is_foreign;   /* it may be another pack, so a frame that decodes proves nothing */
	bool has_doubters; /* it is foreign, and a file that uses it is not known to be right */
	bool is_changed;
	bool has_hole; /* the image has zeros for bytes that do not decrypt */
	unsigned withheld;
	struct {
		struct use *items; /* sorted by offset */
		size_t count, capacity;
	} uses;
	struct {
		uint32_t *items; /* where those start or end, sorted */
		size_t count, capacity;
	} edges;
	struct {
		struct extent *items; /* those whose anchor lies here, with repeats */
		size_t count, capacity;
	} deltas;
};

struct workshop {
	struct mending *mending;
	struct wreck *items; /* sorted by name */
	size_t count, capacity;
	bool knows_all_uses;
	struct scratch *images;
	struct codec codec;
	struct buffer frames, anchor;
	struct catalogue catalogue;
};

/* Does a pack match its table, and have its own label? */
bool pack_is_genuine(const char *name, struct span pack);

/* `names` is sorted. Takes in those of the packs that are not shown to be intact. */
struct error *workshop_open(struct workshop *shop, struct mending *mending,
			    const struct strlist *names) MUST_USE;
void workshop_release(struct workshop *shop);
/* NULL for a pack that is not in the workshop. */
struct wreck *workshop_find(const struct workshop *shop, const char *name);

/* Notes an extent of a file. Returns whether it lies in a wreck, or its anchor does. */
bool workshop_note(struct workshop *shop, const struct extent *extent, const struct file *file);
/* Follows the last note. */
struct error *workshop_assess(struct workshop *shop) MUST_USE;

/* These replace what `out` held, from the image or else from the pool. */
struct error *workshop_read(const struct workshop *shop, const struct range *range,
			    struct buffer *out) MUST_USE;
/* Leaves `out` empty if the frames give nothing. A size of 0 stands for an anchor's one frame. */
struct error *workshop_decode(struct workshop *shop, const struct extent *extent,
			      struct buffer *out) MUST_USE;
/* `frames` has the length of the range, which lies in a wreck. */
struct error *workshop_write(struct workshop *shop, const struct range *range, const void *frames)
	MUST_USE;

/* The entry of the old table that starts at an offset, if that table is the pack's own. */
const struct toc_entry *wreck_entry_at(const struct wreck *wreck, uint32_t offset);
/* The index of the first edge after an offset. */
size_t wreck_edge_after(const struct wreck *wreck, uint32_t offset);

/*
 * Stores a wreck if it is the better for the work. `verify` trusts a pack that matches its table,
 * so the wreck gets a table only if every use is right.
 */
struct error *workshop_deliver(struct workshop *shop, struct wreck *wreck) MUST_USE;

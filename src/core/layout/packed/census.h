/*
 * The packs that some files lie in. Their addresses alone tell how much of each pack is wanted.
 * What more is known of a pack costs a request, so each step asks only about the packs that it is
 * given.
 */
#pragma once

#include "base/names.h"
#include "core/layout/layout.h"
#include "core/layout/packed/extent.h"
#include "core/layout/packed/toc.h"
#include "core/pool/presence.h"

#define NO_PACK NO_NAME

/* A range, with its pack by number. */
struct spot {
	uint32_t pack, offset, length;
};

struct pack {
	/* From the addresses. */
	const struct base *base; /* the first base that names the pack, or NULL */
	unsigned withheld;	 /* by all its files */
	uint32_t end;		 /* of the last range that is wanted */
	uint32_t pages;		 /* how many of that base's pages name it */
	const struct page *last_page;
	uint64_t wanted; /* after census_weigh(): its bytes that are wanted, in the table too */

	/* Set by the caller. census_look() sets `in_doubt` too. */
	bool is_asked_for; /* the next step is for this pack */
	bool in_doubt;	   /* its table is believed only if all its frames match it */
	bool is_gathered;

	/* From the store. */
	struct presence presence;
	bool is_read; /* census_read() has been here */
	struct toc toc;
	bool labelled; /* with its own name, so no other pack has taken its place */
	bool damaged;
};

struct census {
	struct dataset *dataset;
	struct pack *items;
	size_t count, capacity;
	struct names names;
	struct {
		struct counted_range *items;
		size_t count, capacity;
	} ranges;
};

void census_release(struct census *census);

/* Counts a range that gives `size` bytes of a base's file. An empty range has NO_PACK. */
struct spot census_add(struct census *census, const struct base *base, const struct file *file,
		       const struct range *range, uint64_t size);
/* Gives a pack by its name, and adds it if it is new. The pointer holds until the next is added. */
struct pack *census_add_pack(struct census *census, const char *name);
/* Follows the last census_add(). */
void census_weigh(struct census *census);

/* Finds the presence of the packs that are asked for, and whether they have been written to. */
struct error *census_look(struct census *census) MUST_USE;
/* Reads the tables of the packs that are asked for and fit, and checks those that are in doubt. */
struct error *census_read(struct census *census) MUST_USE;
/* For one fit pack: reads all of it, and checks it. Leaves `toc` empty if it is no longer fit. */
struct error *census_read_whole(const struct dataset *dataset, struct pack *pack,
				struct buffer *bytes, struct toc *toc) MUST_USE;
/* Records the damage that has been found, and warns of it. Returns whether there is any. */
bool census_report(const struct census *census, const struct base *base);

/* Is the pack there, and sound as far as anybody knows? */
static inline bool pack_is_fit(const struct pack *pack)
{
	return pack->presence.state == PRESENCE_THERE && !pack->damaged;
}

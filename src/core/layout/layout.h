/*
 * A layout is a way to keep a version's bytes in its dataset. The protocol is the same for all of
 * them, and reaches them only through this table. Only this folder reads the table's flags.
 */
#pragma once

#include <stdatomic.h>

#include "core/content/transfer.h"
#include "core/layout/mend.h"

/* A version whose bytes a new version may use. Only writer_take_base() gives such a version. */
struct base {
	struct content *content;
	bool is_shared;		   /* the new version may name the base's objects */
	bool is_suspect;	   /* it may be damaged in ways that only reading shows */
	const struct subset *kept; /* its files that stay in the new version; NULL if none do */
};

/* The first base is the likeliest to have a given file. */
struct bases {
	struct base *items;
	size_t count, capacity;
};

static inline const struct base *bases_first_shared(const struct bases *bases)
{
	for (size_t i = 0; i < bases->count; i++)
		if (bases->items[i].is_shared)
			return &bases->items[i];
	return NULL;
}

/* A save that has stored this much is worth resuming. A smaller one leaves nothing behind. */
#define RESUMABLE_BYTES (2 * MIB)

/* The version that is being written. */
struct layout_target {
	struct dataset *dataset;
	const char *token;   /* of the writer's claim */
	const char *payload; /* the key at which to build it */
	const struct bases *bases;
	struct error *(*may_write)(void *arg); /* as in struct transfer */
	void *arg;
	/* The tokens of suspended saves, whose objects the new version may name; or NULL. */
	const struct strlist *resumed;
	/* Optional, and called with `arg`: the protocol's side of the functions below. */
	void (*allow_resuming)(void *arg);
	void (*note_resumed)(void *arg, const char *object, uint64_t bytes);
	/* Optional: comes before a layout with objects writes its payload. */
	void (*note_closing)(void *arg);
	const struct strlist *shunned; /* as in struct content, also where there is no base */
};

/* How a file was compressed before it came to dsver. */
enum compression {
	COMPRESSION_NONE,
	COMPRESSION_STREAM, /* as a whole, by gzip or its kin */
	COMPRESSION_PG_DUMP,
	COMPRESSION_PARQUET,
};

/* The first member of each layout's own struct. */
struct layout_writer {
	struct layout_target to;
	/* For the manifest's header. See "checked" and "small_packs" in dsver-format(5). */
	int64_t checked;
	uint64_t small_packs;
	bool needs_format_3;
	_Atomic uint64_t stored;  /* the bytes of payload by which the store has grown */
	atomic_bool is_resumable; /* set by layout_allow_resuming() */
	bool is_committed;	  /* set before `end` */
	/* The path of a large file that has shared nothing because of its compression; or NULL. */
	const char *wasteful;
	enum compression compression;
};

/*
 * These three are thread-safe. The first says that so much is stored that a rerun should go on from
 * there. A save that then fails is suspended, and its `end` comes without `discard`.
 */
void layout_allow_resuming(struct layout_writer *writer);
/* Adds to `stored`, and allows resuming from RESUMABLE_BYTES on. */
void layout_note_stored(struct layout_writer *writer, uint64_t bytes);
/* The version takes these bytes from a suspended save. `object` is a name or a token. */
void layout_note_resumed(struct layout_writer *writer, const char *object, uint64_t bytes);

/* What a new version has cost. */
struct cost {
	/* As in struct layout_writer, but it owns the string. */
	uint64_t stored;
	char *wasteful;
	enum compression compression;
};

/* After `finish`: adds what later writers should know to the manifest's header. */
void layout_conclude(const struct layout_writer *writer, json_t *header, struct cost *out);

/* Something that a version has put in the store. */
struct stored {
	const char *key; /* below the dataset */
	uint64_t size;
	bool may_be_larger;	 /* the version uses only a part of it, which ends at `size` */
	const struct file *file; /* whose bytes it holds; NULL for a page or a marker */
	const char *damage;	 /* if it names other objects, and could not be read: why not */
};

typedef struct error *stored_fn(const struct stored *stored, void *arg);

/* What reading an object by itself has shown. */
enum object_health {
	OBJECT_DAMAGED,
	OBJECT_WHOLE, /* but it may be another object, under the wrong name */
	OBJECT_GENUINE,
};

struct plan;

struct layout {
	enum layout_id id;
	bool has_objects;	/* the bytes are in the pool, and the payload is a marker */
	bool keeps_files_whole; /* so that other programs can read them where they lie */
	/* Content for as many of the version's files as are listed. */
	struct content *(*open)(struct dataset *, struct version *);
	/* Visits what these files of a version are kept in. */
	struct error *(*each_stored)(struct dataset *, const char *version, const struct filelist *,
				     stored_fn *, void *arg);
	/* Optional: reads an object that `may_be_larger`, to see whether it is still intact. */
	struct error *(*check_object)(struct dataset *, const char *name, uint64_t size,
				      enum object_health *out);

	/* Optional: see layout_needs_whole_list(). */
	bool (*needs_whole_list)(const struct version *base);
	/* Mends what it can of the version's files, and of the objects that they lie in. */
	struct error *(*mend)(struct mending *, struct harm);
	/* Only for a layout with objects: guesses the addresses that a lost page had. */
	struct error *(*locate)(const struct mending *, const struct page_draft *);

	/* After `begin` come `put` for the new files, `put` for the kept ones, and `finish`. */
	struct layout_writer *(*begin)(const struct layout_target *);
	/* Optional: is told the new list. That is before `put`, except for a stream. */
	struct error *(*expect)(struct layout_writer *, const struct filelist *);
	/* Carries out a plan, and returns where each of its files lies. */
	struct error *(*put)(struct layout_writer *, const struct plan *, struct placings *out);
	/*
	 * Gets the final list, less the entries on the base's unlisted pages, and may give the
	 * manifest pages. Afterwards only the payload remains to be flushed and placed.
	 */
	struct error *(*finish)(struct layout_writer *, struct record *manifest);
	/* Always follows `begin`. With `discard`, deletes what was written outside the payload. */
	void (*end)(struct layout_writer *, bool discard);
	/*
	 * Only for a layout that keeps files whole: the key to which a job's staged file is
	 * renamed. `number` is the file's place in the job's list, and `work` the payload that is
	 * being built.
	 */
	char *(*moved_key)(const struct dataset *, const char *work, const char *token,
			   const struct file *, size_t number);
};

extern const struct layout plain_layout, shared_layout, packed_layout, encrypted_layout;

const struct layout *layout_get(enum layout_id id);
/* Fails if the dataset cannot have new versions in this layout. */
struct error *layout_check(const struct layout *layout, struct dataset *dataset) MUST_USE;
/* `name` may be NULL. */
bool layout_named_encrypts(const char *name);
bool layout_can_resume(const struct layout *layout);
/* Do versions name each other's files, which other programs can read where they lie? */
bool layout_shares_whole_files(const struct layout *layout);
/* Could a new version in this layout name the objects of `version`? */
bool layout_can_share(const struct layout *layout, const struct version *version);
/* Should a merge list all of this shared base, and not only what it changes? */
bool layout_needs_whole_list(const struct version *base);
/* The bytes of these files that a base has too, and that take space twice all the same. */
uint64_t layout_stored_again(const struct layout *layout, const struct dataset *dataset,
			     const struct filelist *files, const struct filelist *base);

/* The key at which other programs find the version's payload as it was saved, or NULL. */
char *layout_payload_key(const struct dataset *dataset, const struct version *version);
/* Content that borrows the version's list, so it ends before any more pages are listed. */
struct content *layout_open(struct dataset *dataset, struct version *version);
/* Might one of the `damaged` records be about this file? `content` is from layout_open(). */
bool layout_is_suspect(struct content *content, const struct file *file,
		       const struct strlist *damaged);
/* The one walk over what a version stores, as far as its files are listed. */
struct error *layout_each_stored(struct dataset *dataset, const struct version *version,
				 stored_fn *visit, void *arg) MUST_USE;
/* As layout_each_stored(), but visits nothing unless the version is kept in objects. */
struct error *layout_each_object(struct dataset *dataset, const struct version *version,
				 stored_fn *visit, void *arg) MUST_USE;
/* As layout_each_stored(), for the entries of one page. */
struct error *layout_each_in_page(struct dataset *dataset, const struct page *page,
				  const struct filelist *files, stored_fn *visit, void *arg)
	MUST_USE;
/* An object that is a whole file has nothing to be checked by, and counts as OBJECT_WHOLE. */
struct error *layout_check_object(struct dataset *dataset, const struct version *version,
				  const struct inventory_item *item, enum object_health *out)
	MUST_USE;

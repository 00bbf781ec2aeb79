/*
 * A layout is a way to keep a version's bytes in its dataset. The protocol is the same for all of
 * them, and reaches them only through this table.
 */
#pragma once

#include "core/content/content.h"

/* What a layout needs to know of the version that it writes. */
struct layout_target {
	struct dataset *dataset;
	const char *token;   /* of the writer's claim */
	const char *payload; /* the key at which to build it */
	/* The version to share bytes with, or NULL. Only writer_take_base() gives one. */
	struct content *base;
	bool shares_base; /* it has this layout, and the new version may name its objects */
	bool rewrite;	  /* the new version is to share nothing */
	bool keeps_base;  /* the base's files that are not `excluded` are part of the new version */
	bool rechecks;	  /* the base may be damaged in ways that only reading its objects shows */
	bool staged;	  /* the new files are a job's */
	bool moved_later; /* and job_finish() will rename them into place */
	/* These two are as in struct transfer. */
	struct error *(*is_needless)(void *arg, const struct file *file, bool *out);
	struct error *(*may_write)(void *arg);
	void *arg;
};

/* The first member of each layout's own struct. */
struct layout_writer {
	struct layout_target to;
	/*
	 * For the manifest, if not 0: the store's time when the objects that it keeps were last
	 * looked at.
	 */
	int64_t checked;
};

/* Something that a version has put in the store. */
struct stored {
	const char *key; /* below the dataset */
	uint64_t size;
	bool may_be_larger;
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

struct layout {
	enum layout_id id;
	/* The bytes are in OBJECTS_DIR, where versions share them, and the payload is a marker. */
	bool has_objects;
	bool keeps_files_whole; /* so that other programs can read them where they lie */
	/* Content for as many of the version's files as are listed. */
	struct content *(*open)(struct dataset *, struct version *);
	/* Visits what these files of a version are kept in. */
	struct error *(*each_stored)(struct dataset *, const char *version, const struct filelist *,
				     stored_fn *, void *arg);

	/*
	 * Optional: reads an object that several files share, to see whether it is as it was
	 * written.
	 */
	struct error *(*check_object)(struct dataset *, const char *key, uint64_t size,
				      enum object_health *out);

	/* Writing. After `begin` come `put`, `keep` if the base is kept, and `finish`. */
	struct layout_writer *(*begin)(const struct layout_target *);
	/* Optional: learns the new list, before `put` if it is known by then, and else after. */
	struct error *(*expect)(struct layout_writer *, const struct filelist *);
	/* Stores the content's files, and notes in each where and how. */
	struct error *(*put)(struct layout_writer *, struct content *);
	struct error *(*keep)(struct layout_writer *);
	/*
	 * Gets the final list, but for the base's pages that are not listed, and may give pages for
	 * the manifest. Afterwards only the payload remains to be flushed and placed.
	 */
	struct error *(*finish)(struct layout_writer *, const struct filelist *, struct pages *out);
	/* Always follows. With `discard`, deletes what it has written outside the payload. */
	void (*end)(struct layout_writer *, bool discard);
	/*
	 * Only if it keeps files whole, so that a job's can be renamed into place: the key for the
	 * one with this number in the job's list. `work` is the payload that is being built.
	 */
	char *(*moved_key)(const struct dataset *, const char *work, const char *token,
			   const struct file *, size_t number);
};

extern const struct layout plain_layout, shared_layout, packed_layout;

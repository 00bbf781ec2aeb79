/*
 * A payload on its way somewhere: a list of files, and their bytes. Every transfer is some content
 * read by some consumer, so each source of data works with each command that takes data.
 *
 * Content either lies in a store, where files can be read in any order and again, or it streams by
 * once. Whatever is read from it is hashed in the same pass: checked if its hash is known, and
 * recorded if not.
 */
#pragma once

#include <stdatomic.h>

#include "base/unpack.h"
#include "core/version/version.h"

struct content;

struct content_ops {
	/* For streamed content: the next file, valid until the next call, or NULL at the end. */
	struct error *(*next)(struct content *, struct file **out);
	/* For streamed content: the bytes of that file. */
	struct error *(*open)(struct content *, struct file *file, struct source **out);
	/* Optional: has the last word on a pass over the files, which ended with `err`. */
	struct error *(*conclude)(struct content *, struct error *err);
	void (*free)(struct content *);
};

/* Files in a store. One at `path` has the key <key>/<path less prefix>, unless it is staged. */
struct place {
	struct store *store;
	const char *key, *prefix;
};

struct content {
	const struct content_ops *ops;
	const char *label;	/* for messages */
	struct filelist *files; /* sorted once it is `listed` */
	bool tree;
	bool listed; /* otherwise the list grows as the content is read */
	bool stored; /* it is dsver's own, so it may be linked to, and a mismatch is damage */
	bool from_manifest; /* its stamps were recorded when it was written */
	struct place place; /* no store if it is streamed */
	/* Set by the consumer of streamed content: where the files that it has taken now are. */
	struct place echo;
	bool echo_is_whole_tree; /* that place will hold this content and no other */
	enum custody custody;	 /* if it is `stored` */
	bool with_excluded;	 /* visit the excluded files too */
	atomic_bool cancelled;
};

void content_free(struct content *content);
DEFINE_DROP(content_drop, struct content, content_free)
char *place_key(const struct place *place, const struct file *file);

typedef struct error *content_visit_fn(struct content *content, struct file *file, void *arg);

/*
 * Visits each file that is neither a directory nor excluded, up to `width` at once. A width of 1
 * keeps to the list's order. Afterwards the content is listed.
 */
struct error *content_each(struct content *content, unsigned width, content_visit_fn *visit,
			   void *arg) MUST_USE;
/* Reads a file into `to`, or nowhere if that is NULL. Does not finish the sink. */
struct error *content_read(struct content *content, struct file *file, struct sink *to) MUST_USE;
/* Only checks or learns the file's hash, which does not count as progress. */
struct error *content_hash(struct content *content, struct file *file) MUST_USE;
/* Gives every file a hash. This uses up streamed content. */
struct error *content_hash_all(struct content *content) MUST_USE;
/* Announces a transfer of all the content. */
void content_announce(const struct content *content, const char *verb);
/* Excludes all that matches none of the patterns. A single file goes by `name`. */
struct error *content_include(struct content *content, const struct strlist *globs,
			      const char *name) MUST_USE;

/* Where a source goes in the payload. */
struct placement {
	const char *to; /* NULL for the top */
	bool in_tree;	/* a lone file goes into a tree too, by default under its own name */
};

/* A user's file or directory, in any store. */
struct error *content_of_source(struct store *store, const struct store_info *info,
				struct placement placement, struct content **out) MUST_USE;
struct stream_origin {
	struct source *bytes; /* the content owns it */
	const char *label;
	unsigned withheld; /* if they come from a file that not everybody may read */
};

/* One file from a stream. An empty one gives no file unless asked. */
struct content *content_of_stream(struct stream_origin from, const char *path, bool keep_empty);
/* The tree in a tar or zip file. */
struct error *content_of_pack(struct stream_origin from, struct unpack_options options,
			      const char *prefix, struct content **out) MUST_USE;
/* Files that dsver holds. Borrows its arguments. */
struct content *content_of_place(struct place place, struct filelist *files, bool tree);
/* A visible version, archived or not. Borrows both, and shares the version's list of files. */
struct error *content_of_version(struct dataset *dataset, struct version *version,
				 struct content **out) MUST_USE;

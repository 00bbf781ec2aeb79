/*
 * What a back end supplies. store.h has the meaning of each operation; this says only where the
 * two differ. A back end gets whole paths, without a trailing slash, and does plain blocking work.
 * Parallel ranges and parts, and a fallback for each optional operation, are above it.
 *
 * To add one: write its folder, name its schemes in location.c, and open it in connect.c.
 */
#pragma once

#include <stdatomic.h>

#include "store/store.h"

struct backend;

struct backend_range {
	uint64_t offset;
	size_t length;	 /* at most 8 MiB, and not 0 */
	size_t expected; /* how much of that is likely to be there, or 0 if nobody knows */
	/* If not NULL, and the back end `pins_reads`: ERR_CHANGED unless it holds. */
	const char *stamp;
	/* The caller has read all before `offset`, so a file that ends sooner has changed. */
	bool continues;
	/* Results, where the reply tells them. They start as SIZE_UNKNOWN and "". */
	uint64_t file_size;
	struct stamp file_stamp;
};

/* An upload in parts. The layer above owns it; `state` is the back end's. */
struct backend_upload {
	const char *path;
	const struct store_write *how;
	void *state;
	/*
	 * With `list_parts`: upload_begin() sets this, or goes on with that upload if it is set
	 * already.
	 */
	const char *id;
};

struct backend_part {
	unsigned number; /* from 1 */
	uint64_t offset;
	struct span bytes; /* never empty; a multiple of 1 MiB unless it is the last */
	bool last;
	/*
	 * With `list_parts`, and if not NULL: gets the part's receipt. If it has one already, the
	 * upload has that part, and `bytes` are not looked at.
	 */
	char **receipt;
};

struct backend_ops {
	struct error *(*stat)(struct backend *, const char *path, struct store_info *out);
	/*
	 * One level. A missing directory may be ERR_NOT_FOUND; a file has no entries. A directory's
	 * name has no trailing slash. A visitor's error is returned as it is, and no entry is
	 * visited twice because of a retry.
	 */
	struct error *(*list)(struct backend *, const char *path, struct store_query *,
			      store_visit_fn *visit, void *arg);
	/* Succeeds if the file is missing. Also takes a directory name that `walk` gave. */
	struct error *(*remove)(struct backend *, const char *path);
	void (*free)(struct backend *);

	/* Appends a range to `out`: short at the end of the file, and empty past it. */
	struct error *(*get)(struct backend *, const char *path, struct backend_range *,
			     struct buffer *out);
	/* Optional: reads a whole file better than ranges can. */
	struct error *(*read)(struct backend *, const char *path, const char *stamp,
			      struct source **out);

	/* Either `write`, or `put` for a file of one part and `upload_*` for a longer one. */
	struct error *(*write)(struct backend *, const char *path, const struct store_write *,
			       struct sink **out);
	struct error *(*put)(struct backend *, const char *path, const struct store_write *,
			     struct span bytes);
	struct error *(*upload_begin)(struct backend *, struct backend_upload *);
	/* One at a time and in order, unless the back end has `parallel_parts`. */
	struct error *(*upload_part)(struct backend *, struct backend_upload *,
				     const struct backend_part *);
	struct error *(*upload_complete)(struct backend *, struct backend_upload *, unsigned parts,
					 uint64_t size);
	/* Always follows a successful begin. Frees `state`, and discards an incomplete upload. */
	void (*upload_end)(struct backend *, struct backend_upload *, bool completed);

	/* All the rest are optional. */

	/* Lets uploads be kept, as in kept.h. A kept upload is ended as if it were completed. */
	struct error *(*list_parts)(struct backend *, const char *path, const char *id,
				    struct strlist *receipts);

	/*
	 * Everything below `path`, with details, and in order if the store seeks. `after` is a hint
	 * or NULL. Folder placeholders come as STORE_DIR under their stored names: "a/" or, for the
	 * placeholder of `path` itself, "".
	 */
	struct error *(*walk)(struct backend *, const char *path, const char *after,
			      store_visit_fn *visit, void *arg);
	/* Removes up to `remove_batch` files. */
	struct error *(*remove_many)(struct backend *, char *const paths[], size_t count);
	struct error *(*remove_tree)(struct backend *, const char *path);
	/* Only if it is empty. */
	struct error *(*remove_dir)(struct backend *, const char *path);
	struct error *(*make_dir)(struct backend *, const char *path, bool durable);
	struct error *(*make_private_dir)(struct backend *, const char *path, unsigned withheld);
	struct error *(*open_up_dir)(struct backend *, const char *path, unsigned withheld);
	struct error *(*check_removable)(struct backend *, const char *path);
	bool (*is_being_written)(struct backend *, const char *path);
	/* Without it, an empty WRITE_DATA. */
	struct error *(*touch)(struct backend *, const char *path);
	/* With the directories from theirs up to `top`. */
	struct error *(*flush)(struct backend *, char *const paths[], size_t count,
			       const char *top);
	struct error *(*rename)(struct backend *, const char *from, const char *to);
	/* `origin` has the same ops, and from->key is its whole path. */
	struct error *(*copy)(struct backend *, const char *path, struct backend *origin,
			      const struct store_original *from, struct stamp *out);
	struct error *(*abort_uploads)(struct backend *, const char *path, int64_t before);
	bool (*keeps_removed)(struct backend *);
	struct error *(*describe)(struct backend *, store_fact_fn *tell, void *arg);
};

/* The first member of each back end's own struct, which starts zeroed. */
struct backend {
	const struct backend_ops *ops;
	struct store_traits traits;
	/* A path's URL is this and then the path: "s3://bucket/", "dbfs:", "". Freed from above. */
	char *url_prefix;
	/* The same for every spelling of one bucket or file system. NULL means `url_prefix`. */
	char *identity;
	/*
	 * Tells apart the buckets of one `identity` on several servers, or is NULL. A server has
	 * other addresses at other times, so a difference may only forbid. Freed from above.
	 */
	char *server;
	/* A server that the user has not named, so it gets no secret; or NULL. Freed from above. */
	char *stranger;
	bool pins_reads;
	bool parallel_parts;
	unsigned max_parts; /* 0 if there is no limit */
	size_t part_size;   /* if not 0: all parts but the last are equal, and at least so large */
	size_t remove_batch;
	atomic_bool removes_singly;
	atomic_uint unanswered; /* see store_unanswered() */
	atomic_uint references;
};

/* Wraps a back end, which the store then owns. `path` is tidy. */
struct store *store_new(struct backend *backend, const char *path);

/* A back end's entry point. It gets the location as typed, and sends no request. */
typedef struct error *backend_connect_fn(const char *location, struct store **out);

void stamp_set(struct stamp *stamp, const char *format, ...) PRINTF_LIKE(2, 3);
/* A fresh name beside `path` that starts with STORE_TEMP_PREFIX. */
char *backend_temp_path(const char *path);

/* The ERR_CHANGED for a file that changed while it was being read. */
struct error *backend_changed_meanwhile(const struct backend *backend, const char *path)
	__attribute__((returns_nonnull));
/* Adds to the hint of an error about a login or a setting. Passes NULL through. */
struct error *backend_point_to_doctor(struct error *err);

/*
 * A payload on its way somewhere: a list of files, and their bytes. Every transfer is some content
 * read by some consumer, so each source of data works with each command that takes data.
 *
 * Content is either `rereadable`, or it streams by once. Whatever is read from it is hashed in the
 * same pass: checked if its hash is known, and recorded if not.
 */
#pragma once

#include "base/pool.h"
#include "base/unpack.h"
#include "core/dataset/scan.h"
#include "core/version/version.h"

struct block_ops;
struct content;

typedef struct error *content_visit_fn(struct content *content, const struct file *file, void *arg);

struct content_ops {
	struct error *(*open)(struct content *, const struct file *file, struct source **out);
	void (*free)(struct content *);
	/*
	 * Only for content that streams by: gives the next file, or NULL at the end. Only that file
	 * can be opened, until the next call. Files that are not `wanted` may come too.
	 */
	struct error *(*next)(struct content *, const struct subset *wanted,
			      const struct file **out);
	/* Optional: may change the error, if any, with which a pass over the files ended. */
	struct error *(*conclude)(struct content *, struct error *err);
	/* Only for content that is `rereadable`: appends a range that lies within the file. */
	struct error *(*read_at)(struct content *, const struct file *file, uint64_t offset,
				 size_t length, struct buffer *out);
	/* Optional: does the visiting itself, so as to fetch the files together. */
	struct error *(*each)(struct content *, const struct file *const files[], size_t count,
			      unsigned width, content_visit_fn *visit, void *arg);
	/* Only for content from another host: as content_hash_some(), done by that host. */
	struct error *(*ask_hashes)(struct content *, const struct subset *);
	/* Optional: as `open`, but leaves out the bytes before an offset within the file. */
	struct error *(*open_at)(struct content *, const struct file *file, uint64_t offset,
				 struct source **out);
	/* Content that streams by can `open_at` only what it was told of before the pass. */
	struct error *(*ask_rest)(struct content *, const struct file *file, uint64_t offset);
	const struct block_ops *blocks; /* optional: see blocks.h */
};

/* Files in a store. A file's key is its address, or else <key>/<its path less prefix>. */
struct place {
	struct store *store;
	const char *key, *prefix;
};

struct content {
	const struct content_ops *ops;
	const char *label;	/* for messages */
	struct filelist *files; /* sorted once it is `listed` */
	bool tree;
	bool listed;	   /* otherwise the list grows as the content is read */
	bool rereadable;   /* any file can be opened at any time, again, and from any thread */
	bool slow_to_open; /* opening a file takes a round trip, so it pays to open many at once */
	bool stored;	   /* the files are dsver's: they may be linked to, and can be damaged */
	enum custody custody; /* if it is `stored` */
	/* If each file lies whole in a store, which may then link or copy it. */
	struct place place;
	/* Set if the content is a version, which a prune may remove while it is being read. */
	struct dataset *dataset;
	const struct version *version;
	/* Optional: records the damage of a file that has failed its check. */
	void (*blame)(struct content *, const struct file *);
	/* Set by a writer: the ids of that dataset's records of damage; or NULL. */
	const struct strlist *shunned;
	/* After content_narrow(): the original list, and the content's own shorter list. */
	const struct filelist *whole;
	struct filelist narrowed;
	bool stays_apart; /* it is another dataset's, so a copy of it must not be a hard link */

	/* Set by the consumer of streamed content: where the consumer puts the files. */
	struct place taken;
	bool taken_is_whole_tree; /* that place will hold this content and no other */
};

void content_free(struct content *content);
DEFINE_DROP(content_drop, struct content, content_free)
/*
 * Leaves listed content with only these files, in a list of its own. The original list stays as it
 * is. A NULL subset leaves all the files, but still copies the list.
 */
void content_narrow(struct content *content, const struct subset *subset);
/* Gives the files of narrowed content what the original list now says that they withhold. */
void content_update_privacy(struct content *content);

static inline const struct filelist *content_whole(const struct content *content)
{
	return content->whole ? content->whole : content->files;
}

char *place_key(const struct place *place, const struct file *file);

/*
 * Visits the files in the subset that are no directories, up to `width` at once. A width of 1 keeps
 * to the list's order. Content that is not `listed` takes no subset, and is listed afterwards.
 * If `visit` is NULL, each file gets content_hash().
 */
struct error *content_each(struct content *content, const struct subset *subset, unsigned width,
			   content_visit_fn *visit, void *arg) MUST_USE;
/* The same for `rereadable` content, but fetches nothing before `visit` asks for it. */
struct error *content_each_apart(struct content *content, const struct subset *subset,
				 unsigned width, content_visit_fn *visit, void *arg) MUST_USE;
/*
 * Reads a file into `to`, or nowhere if that is NULL. Does not finish the sink. A file that has no
 * hash must be an entry of the content's own list, and gains its hash there.
 */
struct error *content_read(struct content *content, const struct file *file, struct sink *to)
	MUST_USE;

/* The start of a file, which its reader has already. */
struct head {
	uint64_t size;
	struct hasher *hasher; /* has had just those bytes */
};

static inline bool content_can_resume(const struct content *content)
{
	return content->ops->open_at && (content->rereadable || content->ops->ask_rest);
}

/*
 * As content_read(), for what follows the head, which grows by each span before the sink gets that.
 * A head that is not empty needs content_can_resume(). Such a head may itself be why the checksum
 * fails, so that is ERR_CHANGED and blames nobody: the caller should read the whole file instead.
 */
struct error *content_read_rest(struct content *content, const struct file *file, struct head *head,
				struct sink *to) MUST_USE;
/* Only checks or learns the file's hash, which does not count as progress. */
struct error *content_hash(struct content *content, const struct file *file) MUST_USE;
/*
 * Appends up to `length` bytes of a file from `offset` on, and fewer only at the file's end. The
 * file's hash cannot vouch for a part, so the bytes are checked only as far as their layout does.
 */
struct error *content_read_at(struct content *content, const struct file *file, uint64_t offset,
			      size_t length, struct buffer *out) MUST_USE;

/* The error for a file that is not as listed, in the way that `how` says. Records any damage. */
struct error *content_mismatch(struct content *content, const struct file *file, const char *how);
/* Makes that of a store's ERR_NOT_FOUND or ERR_CHANGED, and passes other errors through. */
struct error *content_explain(struct content *content, const struct file *file, struct error *err);

/* Gives the files in the subset a hash. Unless content_can_hash(), this uses the content up. */
struct error *content_hash_some(struct content *content, const struct subset *subset) MUST_USE;
static inline struct error *content_hash_all(struct content *content)
{
	return content_hash_some(content, NULL);
}

bool content_can_hash(const struct content *content);
static inline bool content_is_far(const struct content *content)
{
	return content->ops->ask_hashes != NULL;
}

/* Does a pass over this subset visit the file? */
static inline bool content_wants(const struct subset *subset, const struct file *file)
{
	return !file->is_dir && subset_has(subset, file);
}

void content_announce(const struct content *content, const char *verb);

/* Where a source goes in the payload. */
struct placement {
	const char *to; /* NULL for the top */
	bool in_tree;	/* a lone file goes into a tree too, by default under its own name */
};

/* A user's file or directory, in any store. */
struct error *content_of_source(struct store *store, const struct store_info *info,
				struct placement placement, struct scan_review review,
				struct content **out) MUST_USE;
struct stream_origin {
	struct source *bytes; /* the content owns it */
	const char *label;
	unsigned withheld; /* if they come from a file that not everybody may read */
};

/* One file from a stream. An empty one gives no file unless asked. */
struct content *content_of_stream(struct stream_origin from, const char *path, bool keep_empty);
/* The tree in a tar or zip file. */
struct error *content_of_tar(struct stream_origin from, struct unpack_options options,
			     const char *prefix, struct content **out) MUST_USE;
/* Has the content of a tar file pass over what --exclude names. Borrows the list. */
void content_of_tar_exclude(struct content *content, const struct strlist *excludes);

/* Files that dsver holds. Borrows the list. */
struct content *content_of_place(struct place place, struct filelist *files, bool tree);

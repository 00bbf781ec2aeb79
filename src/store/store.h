/*
 * A store is a place in a back end: a directory, a prefix in a bucket, or a single file. A key is
 * a path below it, and "" is the place itself.
 *
 * Calls block, are thread-safe and only borrow their arguments. They have already retried what is
 * worth retrying. A missing key is ERR_NOT_FOUND, except to listing and removing, which succeed.
 * tests/unit/conformance.c holds every back end to this contract.
 */
#pragma once

#include "base/stream.h"

struct store;

/* What a store can do. The protocol asks this, and never which back end it has. */
struct store_traits {
	bool directories;	  /* they are made and removed, and can be empty */
	bool implied_directories; /* a write may make real ones, which stay until tidied */
	bool seeks;		  /* listings are sorted and can start after a name */
	bool renames;		  /* store_rename() works, and is atomic */
	bool copies;		  /* store_copy() can work */
	bool local; /* requests and reads are cheap, and a copy shares the original's storage */
	bool doubtful_create; /* the server may ignore WRITE_CREATE: try it before relying on it */
	bool torn_records;    /* WRITE_CREATE and WRITE_REPLACE can be seen, and left, half done */
	bool permissions;     /* each file and directory says who may read it */
	bool may_fold_names;  /* two names that differ, as by case, may turn out to be one */
	unsigned width;	      /* how many requests are worth having under way */
};

/* Changes whenever a file does: an ETag, a generation or a modification time. "" is unknown. */
struct stamp {
	char text[96];
};

enum store_kind {
	STORE_FILE,
	STORE_DIR,
	STORE_UNKNOWN, /* only in a listing without details */
	STORE_SPECIAL, /* neither file nor directory; `problem` says what */
};

/*
 * Says who may not read something, as the permission bits that a copy of it must not have: 070 for
 * its group, and 007 for all others.
 */
#define WITHHELD_FROM_ALL 077U
/*
 * The original is for one group alone, and a new file would get another group. A copy keeps the
 * group's bits only in a setgid directory, which has chosen its group, and is private elsewhere.
 * Code that takes this value for a plain mask errs on the safe side. Its bits lie between those of
 * 007 and 077, so it can be stored and combined like them.
 */
#define WITHHELD_UNLESS_CHOSEN 067U
uint8_t store_withheld_by(unsigned mode, bool is_dir);
/* What is withheld by something on local disk that belongs to `group`. */
uint8_t store_withheld_in_group(unsigned withheld, uint32_t group);
/* The name of the user's primary group, or its number if it has none. */
const char *store_own_group(void);

/* The mask for a copy whose group has, or has not, been `chosen`. */
static inline unsigned store_withheld_if(unsigned withheld, bool chosen)
{
	return withheld != WITHHELD_UNLESS_CHOSEN ? withheld : chosen ? 007 : WITHHELD_FROM_ALL;
}

struct store_info {
	enum store_kind kind;
	uint64_t size;
	int64_t modified; /* by the store's clock, to the second or better */
	struct stamp stamp;
	bool executable;
	bool cold;	  /* in storage that cannot be read at once, such as Glacier */
	bool may_be_cold; /* in a listing: only store_stat() can tell */
	/* The stamp is only a time in seconds, and only a listing has a finer `modified`. */
	bool coarse_stamp;
	bool symlinked;	  /* reached through a symbolic link */
	bool is_link;	  /* in a walk: it is such a link itself */
	bool hardlinked;  /* has other names */
	uint64_t file_id; /* if so: the same for all of them */
	uint8_t withheld;
	bool acl_bars_group; /* `withheld` has all bits, though the mode shows some for the group */
	uint32_t owner, group; /* on local disk */
	bool passes_group_on;  /* what is made in this directory gets its group */
	const char *problem;   /* what a STORE_SPECIAL is, such as "a socket" */
	/* On local disk: a hash of the inode number, size, mtime and ctime, and that ctime. */
	uint64_t signature;
	int64_t changed;
	uint64_t device;
};

/* Names that start so are unfinished writes. Readers pass over them, and a prune sweeps them. */
#define STORE_TEMP_PREFIX ".tmp-"
/* Where there are no directories, old Hadoop writes an empty placeholder with this ending. */
#define STORE_PLACEHOLDER_SUFFIX "_$folder$"

/* How the hint of an error about a login or a setting ends. */
#define DOCTOR_HINT "'dsver doctor LOCATION' shows the login and the settings, and tries them"

/* Opens any spelling of a location. Sends no request. */
struct error *store_connect(const char *location, struct store **out) MUST_USE;
/* Another place in the same back end. */
struct store *store_child(struct store *store, const char *key);
/* Replaces a store with its parent, or with NULL at the top of a back end. */
void store_climb(struct store **store);
/* The same place, by a path with no symbolic link in it. */
struct store *store_resolved(struct store *store);
void store_free(struct store *store);
DEFINE_DROP(store_drop, struct store, store_free)

const struct store_traits *store_traits(const struct store *store);
/* The last component of the store's path. */
const char *store_name(const struct store *store);
/* The absolute path or URL, free of secrets, as other programs would open it. */
const char *store_url(const struct store *store);
char *store_key_url(const struct store *store, const char *key);
/* A URL that is the same for all spellings of one place. */
char *store_canonical_url(const struct store *store);
/* Tells apart the places of one canonical URL on several servers, or is NULL. Shows no address. */
char *store_server_id(const struct store *store);
/* Is `inner` the same place as `outer`, or below it? */
bool store_contains(const struct store *outer, const struct store *inner);
/* Counts the writes that got no clear answer, and so might still land. */
unsigned store_unanswered(const struct store *store);

typedef void store_fact_fn(const char *name, const char *value, void *arg);
/* Tells of the endpoint and the login, but no secret. Fails if it cannot log in. */
struct error *store_describe(struct store *, store_fact_fn *tell, void *arg) MUST_USE;

/* Looking */

/* Finds files, and directories only where they are real. */
struct error *store_stat(struct store *, const char *key, struct store_info *out) MUST_USE;
/* As store_stat(), but a prefix with anything under it is a directory too. */
struct error *store_find(struct store *, const char *key, struct store_info *out) MUST_USE;

/* For a place that was not found: ERR_NOT_FOUND, saying so, if its whole bucket is missing. */
struct error *store_check_bucket(struct store *) MUST_USE;

struct store_query {
	/* A hint, where the store seeks: names up to this one may be left out. */
	const char *after;
	/* If not 0, and where the store seeks: fetch one batch only, of about so many names. */
	unsigned batch;
	/* Without this, an entry has a name and perhaps a kind, and costs no request of its own. */
	bool details;
	/*
	 * The listing is only a shortcut, and the caller can do without it. So a store that cannot
	 * seek may answer with an empty, truncated batch.
	 */
	bool shortcut;
	bool truncated; /* the result: there is more after that batch */
};

/* `name` is relative to the listed key. Any error ends the listing; ERR_STOP does so quietly. */
typedef struct error *store_visit_fn(const char *name, const struct store_info *info, void *arg);

/* Lists one level, in no set order. Shows every entry that exists throughout the call. */
struct error *store_list(struct store *, const char *key, struct store_query *query,
			 store_visit_fn *visit, void *arg) MUST_USE;
/* The names of one level, sorted. */
struct error *store_list_names(struct store *, const char *key, struct strlist *out) MUST_USE;
/* Where directories are real, a walk shows an entry of this name before those beside it. */
#define STORE_LEADING_NAME ".dsverignore"
/*
 * Lists all below a key, with details. A directory that holds something may be left out. If the
 * visitor gives ERR_SKIP for one, it is not entered, in those stores that enter directories at all.
 */
struct error *store_walk(struct store *, const char *key, store_visit_fn *visit, void *arg)
	MUST_USE;

typedef struct error *store_visit_dirs_fn(size_t dir, const char *name,
					  const struct store_info *info, void *arg);
/* Walks many top-level directories (sorted) in few requests. Two may be visited at once. */
struct error *store_walk_dirs(struct store *, const struct strlist *dirs,
			      store_visit_dirs_fn *visit, void *arg) MUST_USE;

/* Reading and writing */

/*
 * Opens a file, of the expected `size` or SIZE_UNKNOWN. The source gives the bytes that are there,
 * whatever their number. It fails with ERR_CHANGED if the file changes meanwhile or, given a
 * `stamp`, has another. A missing file may come to light only at the first read.
 */
struct error *store_read(struct store *, const char *key, uint64_t size, const char *stamp,
			 struct source **out) MUST_USE;
/* As store_read(), but leaves out the bytes before `offset`. `size` is that of the whole file. */
struct error *store_read_from(struct store *, const char *key, uint64_t size, const char *stamp,
			      uint64_t offset, struct source **out) MUST_USE;
#define STORE_MAX_RANGE (8 * MIB)
/*
 * Appends a range of a file to `out`, on most stores in one request. The length is from 1 to
 * STORE_MAX_RANGE. Fewer bytes come if the file ends first, and none if it ends before `offset`.
 */
struct error *store_read_range(struct store *, const char *key, uint64_t offset, size_t length,
			       struct buffer *out) MUST_USE;
/*
 * As store_read_range(), and tells the stamp and the size (or SIZE_UNKNOWN) that the file had
 * during the read, or just after it.
 */
struct error *store_read_stamped(struct store *, const char *key, uint64_t offset, size_t length,
				 struct buffer *out, struct store_info *seen) MUST_USE;

enum write_mode {
	/* Replaces; may be seen half-written; is durable only after store_flush(). */
	WRITE_DATA,
	/* These two appear whole or not at all, and are durable on return. */
	WRITE_REPLACE,
	/* ERR_CONFLICT if the key is taken, perhaps by this very call before it lost a reply. */
	WRITE_CREATE,
};

struct store_write {
	enum write_mode mode;
	uint64_t size; /* a hint, or SIZE_UNKNOWN */
	bool executable;
	bool exported;	     /* the file is the user's from now on: writable, and never flushed */
	struct stamp *stamp; /* if not NULL, filled in when the sink is finished */
	unsigned withheld;
	bool is_bulk; /* the user's data, which may go to cheaper storage than dsver's records */
	struct store_kept *kept; /* if not NULL, a failure leaves what is written: see kept.h */
};

/* The next three make missing parent directories. */
struct error *store_write(struct store *, const char *key, const struct store_write *how,
			  struct sink **out) MUST_USE;
struct error *store_write_bytes(struct store *, const char *key, const struct store_write *how,
				struct span bytes) MUST_USE;
struct error *store_put(struct store *, const char *key, const void *data, size_t size,
			enum write_mode mode) MUST_USE;
/* A stream that is longer than this is written in parts. */
size_t store_part_size(const struct store *);
/*
 * Creates an empty file, or renews its time. That happens in place, so no listing can miss the
 * file. On a mount, renewing may add a byte.
 */
struct error *store_touch(struct store *, const char *key) MUST_USE;
/* Makes durable these keys, which share a directory, and all below them. */
struct error *store_flush(struct store *, char *const keys[], size_t count) MUST_USE;
struct error *store_flush_one(struct store *, const char *key) MUST_USE;
/* As store_flush(), for keys anywhere below the store and every directory on the way to them. */
struct error *store_flush_scattered(struct store *, const struct strlist *keys) MUST_USE;

/*
 * A copy that is a hard link shares its mode with the original. This says how far the store may
 * change the original for the sake of a link.
 */
enum custody {
	CUSTODY_NONE,	  /* link only if it is read-only, and just as a new file would be */
	CUSTODY_STAGED,	  /* it is about to be dropped, and may get the mode of a new file */
	CUSTODY_BORROWED, /* the user's for now: link it as it is, unless it is being written */
	CUSTODY_MOVED,	  /* the user's no more: make it read-only, and keep its group */
};

struct store_original {
	struct store *store;
	const char *key;
	uint64_t size;
	const char *stamp; /* if not NULL: ERR_CHANGED unless it still holds */
	enum custody custody;
	/* What the copy is to be like. */
	bool executable;
	unsigned withheld;
};

/* Copies as WRITE_DATA would, but without moving the bytes here, or gives ERR_UNSUPPORTED. */
struct error *store_copy(struct store *, const char *key, const struct store_original *from,
			 struct stamp *out) MUST_USE;
/* Moves a file or a tree, durably. ERR_CONFLICT if `to` exists; its directory must. */
struct error *store_rename(struct store *, const char *from, const char *to) MUST_USE;
/* Makes a directory and its parents, or a placeholder where there are no directories. */
struct error *store_make_dir(struct store *, const char *key, bool durable) MUST_USE;

/*
 * Makes a directory without the `withheld` permission bits, or takes them from one that exists.
 * Does nothing where there are no permissions.
 */
struct error *store_make_private_dir(struct store *, const char *key, unsigned withheld) MUST_USE;
/* Gives a directory the permissions of a new directory that withholds only `withheld`. */
struct error *store_open_up_dir(struct store *, const char *key, unsigned withheld) MUST_USE;
/* Is some program known to have the file open for writing? */
bool store_is_being_written(struct store *, const char *key);

/* Removing. None of these follows a symbolic link in the last component or below it. */

struct error *store_remove(struct store *, const char *key) MUST_USE;
struct error *store_remove_files(struct store *, const struct strlist *keys) MUST_USE;

/* Has the server refused to remove many files in one request? */
bool store_removes_singly(const struct store *);
/* Removes a file, or a directory with all that it holds. */
struct error *store_remove_tree(struct store *, const char *key) MUST_USE;
/* As store_remove_tree(), for many top-level directories (sorted), in few requests. */
struct error *store_remove_dirs(struct store *, const struct strlist *dirs) MUST_USE;
/*
 * Fails if something below a key clearly cannot be removed: a mount point, or an entry that
 * permissions protect.
 */
struct error *store_check_removable(struct store *, const char *key) MUST_USE;
/* Removes a directory if it is empty. Tidying is never worth failing for. */
void store_tidy(struct store *, const char *key);
/* Drops the unfinished uploads at or below a key that began before a time by the store's clock. */
struct error *store_abort_uploads(struct store *, const char *key, int64_t before) MUST_USE;
/* As store_abort_uploads(), but a refusal is an error and not a warning. */
struct error *store_abort_uploads_strictly(struct store *, const char *key, int64_t before)
	MUST_USE;
/* Does an unfinished upload stay until store_abort_uploads() drops it? */
bool store_keeps_uploads(const struct store *);
/* Is the store known to keep removed bytes, as a versioned bucket does? */
bool store_keeps_removed(struct store *);

/*
 * Putting one file of some content at a key, by the cheapest sound means: a link or a copy on the
 * server where the bytes are in the store already, and sending them where they are not.
 */
#pragma once

#include "core/content/content.h"

struct transfer {
	struct store *store;
	/* The version whose files may be linked or copied in place of equal ones, or NULL. */
	struct content *base;
	/* Read a file that is linked to, where that is cheap, rather than go by its stamp. */
	bool recheck;
	bool no_links; /* the file must not share its storage with any other */
	bool exported; /* as for store_write() */
	/* Optional: asked once a file has been read, and may have it dropped. */
	struct error *(*is_needless)(void *arg, const struct file *file, bool *out);
	/* Optional: asked before each file appears in the store, and may forbid that. */
	struct error *(*may_write)(void *arg);
	void *arg;
};

/* Afterwards the file has the stamp of its new copy. Makes no directory but the key's parents. */
struct error *transfer_file(const struct transfer *transfer, const char *key,
			    struct content *content, struct file *file) MUST_USE;
/* The same, but always sends the bytes. */
struct error *transfer_send(const struct transfer *transfer, const char *key,
			    struct content *content, struct file *file) MUST_USE;

/*
 * The same, from the base alone, for a file that is dear to fetch and has the hash of the base's.
 * If something is wrong with the base's, it is not `done`.
 */
struct error *transfer_from_base(const struct transfer *transfer, const char *key,
				 struct content *content, struct file *file, bool *done) MUST_USE;

/*
 * Is the base's file a hard link to the file of content that `stays_apart`? Release 2.0 made such
 * copies, and a version that shared the base's file would share the inode too.
 */
bool transfer_would_tie(const struct content *content, const struct file *file,
			const struct content *base, const struct file *old);

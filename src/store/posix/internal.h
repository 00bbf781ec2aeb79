/* What the files of the POSIX back end share. */
#pragma once

#include <sys/stat.h>

#include "store/posix/posix.h"

/* system.c */
struct store_info posix_info(const struct stat *status);
/* As posix_info(), with what an ACL withholds, and with no false executable bit from a mount. */
struct store_info posix_describe(const struct backend *, const struct stat *status,
				 bool acl_bars_group);
mode_t posix_stored_mode(bool executable, unsigned withheld);
/* Is this how a file system says that it does not have an operation? */
bool posix_lacks(int number);
/* An errno value, with ENOENT for the ESTALE by which NFS and FUSE tell of a removed directory. */
int posix_unstale(int number, const char *path);
struct error *posix_sync(const char *path);
struct error *posix_sync_parent(const char *path);

/* readers.c */
/* As access_acl_bars_group(), for reading `name` in `dir`. With a name of "", `dir` is the path. */
bool posix_acl_bars_group(const char *dir, const char *name, const struct stat *status);
/* The mask for something that is made at this path. */
unsigned posix_withheld_at(const char *path, unsigned withheld);
/* What the directories withhold through which a symbolic link leads. */
uint8_t posix_withheld_on_way(const char *link);

/* read.c */
struct error *posix_get(struct backend *, const char *path, struct backend_range *range,
			struct buffer *out);
struct error *posix_read(struct backend *, const char *path, const char *stamp,
			 struct source **out);

/* write.c */
struct error *posix_write(struct backend *, const char *path, const struct store_write *how,
			  struct sink **out);
struct error *posix_touch(struct backend *, const char *path);

/* link.c */
bool posix_is_being_written(struct backend *, const char *path);
struct error *posix_link(struct backend *, const char *path, struct backend *origin,
			 const struct store_original *from, struct stamp *out);

/* walk.c */
struct error *posix_walk(struct backend *, const char *path, const char *after,
			 store_visit_fn *visit, void *arg);

/* tree.c */
struct error *posix_list(struct backend *, const char *path, struct store_query *query,
			 store_visit_fn *visit, void *arg);
struct error *posix_make_dir(struct backend *, const char *path, bool durable);
struct error *posix_make_private_dir(struct backend *, const char *path, unsigned withheld);
struct error *posix_check_removable(struct backend *, const char *path);
struct error *posix_remove_tree(struct backend *, const char *path);
struct error *posix_flush(struct backend *, char *const paths[], size_t count, const char *top);
struct error *posix_open_up_dir(struct backend *, const char *path, unsigned withheld);

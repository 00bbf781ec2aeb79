/* What the files that implement store.h share. Back ends do not include this. */
#pragma once

#include "store/backend.h"

struct store {
	struct backend *backend;
	char *path;
	char *url;
};

/* The back end's path for a key. */
char *store_path(const struct store *store, const char *key) __attribute__((returns_nonnull));

/* As store_walk_dirs(), but with folder placeholders under their stored names. */
struct error *walk_stored_dirs(struct store *, const struct strlist *dirs,
			       store_visit_dirs_fn *visit, void *arg);

/*
 * A transfer always has one block of memory. It borrows any further blocks from a budget that the
 * whole process shares, so memory does not grow with the size or the number of large files.
 */
#define BLOCK_SIZE (8 * MIB)
#define BLOCKS_AT_ONCE 10
bool budget_borrow(size_t bytes);
void budget_return(size_t bytes);

/* Handing a payload to the user, checked: at a local path, whole or not at all, or as a stream. */
#pragma once

#include "core/content/diff.h"
#include "core/local/destination.h"

struct error *load_to_path(struct content *content, const struct destination *to) MUST_USE;

/* As load_to_path(), for a caller that has found the target and decided to replace it. */
struct error *load_to_target(struct content *content, const struct destination *to,
			     const struct target *target) MUST_USE;
/* Writes the payload at the top of `store`. For a tree, that directory must exist. */
struct error *load_to_store(struct content *content, struct store *store) MUST_USE;
/* What the one file, or the top of the tree, has to withhold. */
unsigned load_withheld_at_top(const struct content *content);
/* The mode bits to clear so that a file at `path`, in the group of `old`, withholds so much. */
unsigned load_privacy_mask(const char *path, const struct stat *old, unsigned withheld);
/* The error for errno, but never ERR_NOT_FOUND, which would mean a missing version. */
struct error *load_cannot(const char *verb, const char *path);
/* Writes a file's bytes, or a tree as tar. */
struct error *load_to_sink(struct content *content, int64_t modified, struct sink *to) MUST_USE;

/* Visits what load_to_path() would change, or fails as it would. `to` is NULL for a stream. */
struct error *load_preview(struct content *content, const struct destination *to, diff_fn *visit,
			   void *arg) MUST_USE;

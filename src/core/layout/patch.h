/* The writes of a repair, which all layouts share. Each keeps the old permissions, or stricter. */
#pragma once

#include "core/layout/mend.h"

/* Replaces a pack, a list or a page. If it `is_sound` then, its record of damage goes. */
struct error *patch_object(struct mending *mending, const char *name, struct span bytes,
			   unsigned withheld, bool is_sound) MUST_USE;

typedef bool object_test_fn(const char *name, struct span bytes, const void *arg);
/* A source that was copied file by file has objects of the same names. Takes one that passes. */
struct error *patch_from_copy(struct mending *mending, const char *name, unsigned withheld,
			      object_test_fn *is_right, const void *arg, bool *done) MUST_USE;

/* For the tables of the layouts that keep files whole. */
struct error *plain_mend(struct mending *mending, struct harm harm) MUST_USE;
struct error *shared_mend(struct mending *mending, struct harm harm) MUST_USE;
struct error *shared_locate(const struct mending *mending, const struct page_draft *draft) MUST_USE;

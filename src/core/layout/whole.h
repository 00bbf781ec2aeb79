/* Carrying out a plan, for the layouts that keep each file whole. */
#pragma once

#include "core/layout/logbook.h"

struct whole_writer {
	struct layout_writer writer;
	struct place place; /* where the files go */
	/* Prepares for one more file, and gives the file's key in `place`. */
	struct error *(*new_key)(struct whole_writer *, const struct file *, char **out);
	/* Optional: notes that a key may have been written, and gives the address for its entry. */
	struct address (*note_key)(struct whole_writer *, const char *key);
	/* Optional: names a shared base's object again, or leaves `at` zeroed if it is unfit. */
	struct error *(*name_again)(struct whole_writer *, struct choice, struct address *at,
				    struct stamp *stamp);
	struct logbook *logbook; /* if the files are objects, which a rerun can name */
};

struct error *whole_put(struct whole_writer *whole, const struct plan *plan, struct placings *out)
	MUST_USE;

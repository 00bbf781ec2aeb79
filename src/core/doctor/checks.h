/* The things that a doctor tries. An error of the kind ERR_STOP is only a warning. */
#pragma once

#include "store/store.h"

struct patient {
	struct store *place;
	struct store *scratch; /* a folder below that; NULL if nothing may be written */
	/* A file that can be read, once there is one. */
	char *sample_key;
	struct buffer sample_start;
	bool was_written_to, can_be_read;
	int64_t first_beat, first_beat_at; /* by the store's clock, and by clock_elapsed() */
	char *detail;			   /* a check may leave something to say here */
	bool skipped;			   /* or say that it does not apply */
};

struct check {
	const char *name;
	struct error *(*run)(struct patient *);
	const char *consequence; /* of its failure */
	bool writes;
	bool is_vital; /* if it fails, the later ones cannot be tried */
};

/* It only reads, and shows whether the store answers at all. */
extern const struct check first_check;
/* In the order in which they run, since some use what others leave. The last has no name. */
extern const struct check later_checks[];

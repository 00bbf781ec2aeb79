/*
 * Writing objects, for the layouts that have them. An object is named after the token of the claim
 * under which it is written, so no two writers ever write one key. All calls are thread-safe.
 */
#pragma once

#include "core/layout/layout.h"

struct objects {
	const struct layout_target *to;
	struct store *store; /* OBJECTS_DIR; an object's name is its key there */
	atomic_size_t next_number;
	struct strlist written; /* or begun */
	json_t *ready_dirs;	/* with what each was last asked to withhold */
	pthread_mutex_t lock;
};

void objects_start(struct objects *objects, const struct layout_target *to);
/* With `discard`, deletes them. */
void objects_end(struct objects *objects, bool discard);

/* `dir` may be "". `suffix` is "", or starts with a dot. */
char *object_name(const char *dir, const char *token, size_t number, const char *suffix);
char *objects_new_name(struct objects *objects, const char *dir, const char *suffix);
/* Comes before writing into a directory whose names have to withhold so much. */
struct error *objects_prepare_dir(struct objects *objects, const char *dir, unsigned withheld)
	MUST_USE;
/* Follows any attempt to write one. */
void objects_note(struct objects *objects, const char *name);
/* All of that, for one that is in memory and in no directory. */
struct error *objects_put(struct objects *objects, const char *name, struct span bytes,
			  unsigned withheld, bool is_bulk) MUST_USE;

/* Makes them all durable, and then writes the marker. */
struct error *objects_finish(struct objects *objects) MUST_USE;
